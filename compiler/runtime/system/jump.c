#include <setjmp.h>

__attribute__((noinline)) int __tram_setjmp(jmp_buf buffer, void *stack) {
  buffer->__address = __builtin_return_address(0);
  buffer->__stack = stack;
  /* The optimiser must not learn that this returns 0, since a jump makes it return something else. */
  int result = 0;
  __asm__ volatile("" : "+r"(result) : : "memory");
  return result;
}

__attribute__((noinline)) void longjmp(jmp_buf buffer, int result) {
  __asm__ volatile(".resume" : : "r"(buffer->__stack), "r"(buffer->__address), "r"(result + !result) : "memory");
  __builtin_unreachable();
}
