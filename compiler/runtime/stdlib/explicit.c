/* Fills that stay even if nothing reads the bytes again. The optimiser sees through newlib's `explicit_bzero`. */
#include <stddef.h>

void *memset_explicit(void *to, int byte, size_t bytes) {
  for (volatile char *out = to; bytes; bytes--)
    *out++ = byte;
  return to;
}

void explicit_bzero(void *to, size_t bytes) { memset_explicit(to, 0, bytes); }
