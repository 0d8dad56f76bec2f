// `new` and `delete`. libstdc++'s own `nothrow` forms work by catching an exception, so here they would abort.
#include <cstdlib>
#include <new>

using std::align_val_t, std::nothrow_t, std::size_t;

namespace {

std::new_handler handler;

template <class Take> void *retry(Take take) {
  for (;; handler())
    if (void *block = take(); block || !handler)
      return block;
}

void *allocate(size_t size) {
  return retry([=] { return std::malloc(size); });
}

void *allocate(size_t size, align_val_t alignment) {
  return retry([=] { return std::aligned_alloc(size_t(alignment), size); });
}

void *required(void *block) {
  if (!block)
    std::abort();
  return block;
}

} // namespace

const nothrow_t std::nothrow{};
std::new_handler std::get_new_handler() noexcept { return handler; }
std::new_handler std::set_new_handler(new_handler next) noexcept { return __atomic_exchange_n(&handler, next, 0); }

// The defaults have names of their own, by which a `nothrow` form tells whether the program has replaced them.
extern "C" {
void *__tram_new(size_t size) { return required(allocate(size)); }
void *__tram_new_aligned(size_t size, align_val_t alignment) { return required(allocate(size, alignment)); }
void *__tram_new_array(size_t size) { return operator new(size); }
void *__tram_new_array_aligned(size_t size, align_val_t alignment) { return operator new(size, alignment); }
}

[[gnu::weak, gnu::alias("__tram_new")]] void *operator new(size_t);
[[gnu::weak, gnu::alias("__tram_new_aligned")]] void *operator new(size_t, align_val_t);
[[gnu::weak, gnu::alias("__tram_new_array")]] void *operator new[](size_t);
[[gnu::weak, gnu::alias("__tram_new_array_aligned")]] void *operator new[](size_t, align_val_t);

void *operator new(size_t size, const nothrow_t &) noexcept {
  void *(*plain)(size_t) = operator new;
  return plain == __tram_new ? allocate(size) : plain(size);
}

void *operator new(size_t size, align_val_t alignment, const nothrow_t &) noexcept {
  void *(*plain)(size_t, align_val_t) = operator new;
  return plain == __tram_new_aligned ? allocate(size, alignment) : plain(size, alignment);
}

void *operator new[](size_t size, const nothrow_t &tag) noexcept {
  void *(*plain)(size_t) = operator new[];
  return plain == __tram_new_array ? operator new(size, tag) : plain(size);
}

void *operator new[](size_t size, align_val_t alignment, const nothrow_t &tag) noexcept {
  void *(*plain)(size_t, align_val_t) = operator new[];
  return plain == __tram_new_array_aligned ? operator new(size, alignment, tag) : plain(size, alignment);
}

void operator delete(void *block) noexcept { std::free(block); }
void operator delete(void *block, align_val_t) noexcept { std::free(block); }

#include "libsupc++/del_opant.cc"
#include "libsupc++/del_ops.cc"
#include "libsupc++/del_opsa.cc"
#include "libsupc++/del_opv.cc"
#include "libsupc++/del_opva.cc"
#include "libsupc++/del_opvant.cc"
#include "libsupc++/del_opvnt.cc"
#include "libsupc++/del_opvs.cc"
#include "libsupc++/del_opvsa.cc"

void operator delete(void *block, const nothrow_t &) noexcept { operator delete(block); }
