namespace geometry {
int made = 0;

struct Point {
    int x, y;
};

class Box : public Point {
  public:
    Box(int w, int h) : Point{1, 2}, width(w), height(h) { made++; }
    int area(const int &factor) const {
        int plain = width * height;
        return plain * factor;
    }

  private:
    int width, height;
};
} // namespace geometry

int main() {
    geometry::Box box(3, 4);
    int two = 2;
    int &alias = two;
    return box.area(alias) - 24;
}
