// Virtual calls, several and virtual bases, RTTI, and pointers to members.
#include <cstdio>
#include <typeinfo>

struct Shape {
  virtual ~Shape() { std::printf("~Shape %d\n", id); }
  virtual int area() const = 0;
  virtual Shape *self() { return this; }
  virtual int sides() noexcept { return 0; }
  int id = 1;
  int one() { return id; }
  int two() { return id + 1; }
  int three() { return id * 3 + area(); }
};

struct Named {
  virtual const char *name() const { return "unnamed"; }
  virtual ~Named() = default;
};

struct Square : virtual Shape, Named {
  int side = 3;
  int area() const override { return side * side; }
  const char *name() const override { return "square"; }
  int sides() noexcept override { return 4; }
};

struct Round : virtual Shape {
  Round() { std::printf("area while constructed: %d\n", area()); }
  int area() const override { return 314; }
  Round *self() override { return id = 5, this; }
};

struct Button final : Square, Round {
  int area() const override { return Square::area() + Round::area(); }
};

Shape *volatile shapes[3];
int (Shape::*volatile members[])() = {&Shape::one, &Shape::sides, &Shape::two, &Shape::three, nullptr};
Shape *(Shape::*volatile covariant)() = &Shape::self;

int main() {
  shapes[0] = new Square;
  shapes[1] = new Round;
  shapes[2] = new Button;
  for (Shape *shape : shapes) {
    auto *named = dynamic_cast<Named *>(shape);
    int id = (shape->*covariant)()->id;
    std::printf("%s %s %d %d %d %d:", typeid(*shape).name(), named ? named->name() : "-", shape->area(),
                dynamic_cast<Round *>(shape) != nullptr, typeid(*shape) == typeid(Square), id);
    for (int index = 0; members[index]; index++)
      std::printf(" %d", (shape->*members[index])());
    std::printf(" %d\n", named && dynamic_cast<void *>(named) == dynamic_cast<void *>(shape));
    delete shape;
  }
  std::printf("%s %s\n", typeid(int).name(), typeid(const char *).name());
}
