#include "../shared.hh"

namespace {
struct Doubler : Counter {
  int next() override { return 2 * Counter::next(); }
};
} // namespace

Counter *make_counter() { return new Doubler; }
