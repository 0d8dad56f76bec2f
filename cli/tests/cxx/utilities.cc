#include <any>
#include <bit>
#include <charconv>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <variant>

using namespace std::literals;

volatile int number = -1234;
const char *volatile digits = "7fz";

int main() {
  auto shared = std::make_shared<std::string>("longer than a string holds in itself");
  std::weak_ptr<std::string> weak = shared;
  std::function<size_t(char)> find = [shared](char c) { return shared->find(c); };
  shared.reset();
  std::printf("%zu %ld", find('h'), weak.use_count());
  find = nullptr;
  std::printf(" %d\n", weak.expired());

  std::variant<int, std::string> either = std::to_string(number).replace(1, 1, "..");
  std::optional<std::any> anything = +number;
  std::printf("%s %d %d\n", std::get<1>(either).c_str(), std::any_cast<int>(*anything), std::stoi("12 more"s));

  char text[16] = {};
  int parsed = 0;
  std::to_chars(text, text + 15, number, 7);
  std::from_chars(digits, digits + 3, parsed, 16);
  std::printf("%s %d %d %s\n", text, parsed, std::popcount(unsigned(number)), std::runtime_error("no throw").what());

  std::minstd_rand engine(-number);
  std::printf("%d %d\n", int(engine()), int(std::chrono::floor<std::chrono::seconds>(number * 1ms).count()));
  std::complex<float> turned = std::complex<float>(float(number), 1) + 2.0f;
  std::printf("%d\n", int(std::abs(turned.real())));
}
