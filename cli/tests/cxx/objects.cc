// Lifetimes: globals, local statics, exit handlers, and the forms of `new`.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

struct Noisy {
  const char *name;
  explicit Noisy(const char *name = "element") : name(name) { std::printf("+%s\n", name); }
  ~Noisy() { std::printf("-%s\n", name); }
};

Noisy first("first"), second("second");
[[gnu::init_priority(200)]] Noisy early("early");

template <int N> struct Holder {
  static inline Noisy held{"held"};
};

struct alignas(64) Line {
  char bytes[64];
};

static const char *local() {
  static Noisy once("local");
  return once.name;
}

volatile size_t huge = SIZE_MAX / 2, three = 3;
void *volatile kept;

int main() {
  std::atexit([] { std::puts("handler before"); });
  std::printf("%s %s %s\n", local(), local(), Holder<1>::held.name);
  std::atexit([] { std::puts("handler after"); });
  delete[] new Noisy[three];
  alignas(Noisy) char room[sizeof(Noisy)];
  (new (room) Noisy("placed"))->~Noisy();

  Line *line = new Line;
  kept = line;
  std::printf("%d\n", int(uintptr_t(kept) % 64));
  delete line;
  std::set_new_handler([] { std::puts("no room"), std::set_new_handler(nullptr); });
  kept = new (std::nothrow) char[huge];
  return kept ? 1 : 7;
}
