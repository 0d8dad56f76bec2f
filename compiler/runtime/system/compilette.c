/* The buffers for generated code. */
#include "code.h"

/* The linker's: executable memory under Linux, and on a machine the instructions that follow the program. */
extern char __tram_code_start[], __tram_code_end[];

int h2_codeGenerationOK;
unsigned long h2_codeSize;

enum { MOST_BUFFERS = 256 };

/* Those in use, in the order of their addresses. */
static struct {
  unsigned long start, end;
} buffers[MOST_BUFFERS];
static int count;

/* It takes the first gap that is large enough. */
void *h2_malloc(__SIZE_TYPE__ bytes) {
  unsigned long length = bytes / sizeof(h2_insn_t) + (bytes % sizeof(h2_insn_t) != 0 || bytes == 0);
  unsigned long start = (unsigned long)__tram_code_start;
  length = length > -1ul / __tram_code_unit() ? -1ul : length * __tram_code_unit();
  int place = 0;
  for (; place < count && buffers[place].start - start < length; place++)
    start = buffers[place].end;
  if (count == MOST_BUFFERS || length > (unsigned long)__tram_code_end - start)
    return 0;
  for (int later = count++; later > place; later--)
    buffers[later] = buffers[later - 1];
  buffers[place].start = start;
  buffers[place].end = start + length;
  return (void *)start;
}

void h2_free(void *start) {
  int kept = 0;
  for (int buffer = 0; buffer < count; buffer++)
    if (buffers[buffer].start != (unsigned long)start)
      buffers[kept++] = buffers[buffer];
  count = kept;
}

/* 0 for an address that is in no buffer. */
unsigned long __tram_buffer_end(unsigned long at) {
  if (at % __tram_code_unit() == 0)
    for (int buffer = 0; buffer < count; buffer++)
      if (at < buffers[buffer].end)
        return at < buffers[buffer].start ? 0 : buffers[buffer].end;
  return 0;
}
