/* The buffers for generated code. */
#include "code.h"

/* The linker's: executable memory under Linux, and on a machine the instructions that follow the program. */
extern char __tram_code_start[], __tram_code_end[];

int h2_codeGenerationOK;
unsigned long h2_codeSize;

enum { MOST_BUFFERS = 256 };

/* Each buffer starts where the one before it ends. */
static unsigned long ends[MOST_BUFFERS];
static char is_free[MOST_BUFFERS];
static int count;

static unsigned long start_of(int buffer) { return buffer ? ends[buffer - 1] : (unsigned long)__tram_code_start; }

void *h2_malloc(__SIZE_TYPE__ bytes) {
  unsigned long length = bytes / sizeof(h2_insn_t) + (bytes % sizeof(h2_insn_t) != 0 || bytes == 0);
  unsigned long room = (unsigned long)__tram_code_end - start_of(count);
  length = length > -1ul / __tram_code_unit() ? -1ul : length * __tram_code_unit();
  for (int buffer = 0; buffer < count; buffer++)
    if (is_free[buffer] && ends[buffer] - start_of(buffer) == length) {
      is_free[buffer] = 0;
      return (void *)start_of(buffer);
    }
  if (count == MOST_BUFFERS || length > room)
    return 0;
  ends[count] = start_of(count) + length;
  is_free[count] = 0;
  return (void *)start_of(count++);
}

void h2_free(void *start) {
  for (int buffer = 0; buffer < count; buffer++)
    is_free[buffer] |= start_of(buffer) == (unsigned long)start;
  while (count && is_free[count - 1])
    count--;
}

/* 0 for an address that is in no buffer. */
unsigned long __tram_buffer_end(unsigned long at) {
  if (at >= (unsigned long)__tram_code_start && at % __tram_code_unit() == 0)
    for (int buffer = 0; buffer < count; buffer++)
      if (at < ends[buffer])
        return is_free[buffer] ? 0 : ends[buffer];
  return 0;
}
