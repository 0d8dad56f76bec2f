/* Atomic objects that are too large for clang to access in place. With one thread, plain copies do. These names are
   also those of built-in functions, which cannot be defined, hence the labels. */
#include <stdatomic.h>
#include <string.h>

void __tram_load(size_t size, const void *object, void *to, int order) __asm__("__atomic_load");
void __tram_store(size_t size, void *object, const void *from, int order) __asm__("__atomic_store");
void __tram_exchange(size_t size, char *object, const char *from, char *to, int order) __asm__("__atomic_exchange");
_Bool __tram_compare(size_t size, void *object, void *expected, const void *from, int order, int order_on_failure)
    __asm__("__atomic_compare_exchange");
_Bool __tram_is_lock_free(size_t size, const void *object) __asm__("__atomic_is_lock_free");

/* Devices share the memory, so other accesses stay on their side of an atomic one. */
static inline void fence(void) { __atomic_signal_fence(__ATOMIC_SEQ_CST); }

static inline void copy_in_order(void *to, const void *from, size_t size) {
  fence();
  memcpy(to, from, size);
  fence();
}

void __tram_load(size_t size, const void *object, void *to, int order) { copy_in_order(to, object, size); }
void __tram_store(size_t size, void *object, const void *from, int order) { copy_in_order(object, from, size); }
_Bool __tram_is_lock_free(size_t size, const void *object) { return 1; }

void __tram_exchange(size_t size, char *object, const char *from, char *to, int order) {
  fence();
  while (size--) {
    char old = object[size];
    object[size] = from[size], to[size] = old;
  }
  fence();
}

_Bool __tram_compare(size_t size, void *object, void *expected, const void *from, int order, int order_on_failure) {
  fence();
  _Bool is_equal = !memcmp(object, expected, size);
  copy_in_order(is_equal ? object : expected, is_equal ? from : object, size);
  return is_equal;
}

/* stdatomic.h has macros for these, but C promises functions too. */
void(atomic_thread_fence)(memory_order order) { atomic_thread_fence(memory_order_seq_cst); }
void(atomic_signal_fence)(memory_order order) { atomic_signal_fence(memory_order_seq_cst); }
_Bool(atomic_flag_test_and_set)(volatile atomic_flag *flag) { return atomic_flag_test_and_set(flag); }
void(atomic_flag_clear)(volatile atomic_flag *flag) { atomic_flag_clear(flag); }
void(atomic_flag_clear_explicit)(volatile atomic_flag *flag, memory_order order) { atomic_flag_clear(flag); }

_Bool(atomic_flag_test_and_set_explicit)(volatile atomic_flag *flag, memory_order order) {
  return atomic_flag_test_and_set(flag);
}
