#include <iomanip>
#include <iostream>
#include <sstream>

static struct Early {
  Early() { std::cout << "before main\n"; }
  ~Early() { std::cout << "after main\n"; }
} early;

int main() {
  std::ios::sync_with_stdio(false);
  std::istringstream in("12 word rest of the line\n");
  int number;
  std::string word;
  in >> number >> word;
  std::cout << std::setw(6) << std::hex << number << ' ' << word << ' ' << std::boolalpha << in.good() << std::endl;
  std::getline(in.ignore(1), word);
  std::cout << word << '\n';
}
