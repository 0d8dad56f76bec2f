// The program's own `new` serves the library too, and both files share what the header defines.
#include <cstdio>
#include <new>
#include <vector>

#include "../shared.hh"

alignas(16) static char arena[1024];
static size_t used;

void *operator new(size_t size) { return arena + (used += (size + 15) & -16) - ((size + 15) & -16); }
void operator delete(void *) noexcept {}
void operator delete(void *, size_t) noexcept {}

int main() {
  int *volatile spare = new (std::nothrow) int[4];
  std::vector<int> numbers{make_counter()->next(), count()};
  bool is_own = (char *)spare >= arena && (char *)spare < arena + sizeof arena;
  std::printf("%d %d %d %d\n", numbers[0], numbers[1], count(), is_own);
}
