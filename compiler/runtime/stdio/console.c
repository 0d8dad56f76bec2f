/* Standard output and standard error, which have no buffers. */
#include "../system/services.h"
#include "stream.h"

int (*__tram_put_to_file)(int, FILE *);

__attribute__((noinline)) void __tram_put_by_service(int descriptor, int c) {
  char byte = c;
  __tram_write(descriptor, &byte, 1);
}

__attribute__((noinline)) void __tram_stderr_put(int c) { emit_on(2, c); }
