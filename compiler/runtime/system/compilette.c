/* The run-time part of a compilette: buffers for code, and the copying of stencils into them. */
#include <compilette.h>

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

/* The layout of a stencil's table, which `stencil.rs` of the crate `tram-compilette` writes. */
enum { ZERO, START, NEXT };

struct sum {
  unsigned hole, addend, relative;
};

struct guard {
  struct sum sum;
  unsigned limit;
};

/* They come in the order of their words, and end with one whose word is none. */
struct patch {
  unsigned word, rotation, mask;
  struct sum sum;
};

/* The offsets count words from its own start. */
struct form {
  unsigned length, count, patches, words, next;
  struct guard guards[];
};

static unsigned value(const struct sum *sum, const unsigned *holes, unsigned at) {
  return holes[sum->hole] + sum->addend - (at & sum->relative);
}

/* Gives the address after the copy. It writes nothing unless all fits. */
__attribute__((noinline)) unsigned long __tram_emit(unsigned long at, unsigned long end, const void *stencil, unsigned *holes) {
  /* To C, a stencil is a function. */
  __asm__("" : "+r"(stencil));
  const struct form *form = stencil;
  const struct patch *patch;
  holes[ZERO] = 0;
  holes[START] = at;
  for (;; form = (const void *)((const unsigned *)form + form->next)) {
    const struct guard *guard = form->guards;
    patch = (const void *)((const unsigned *)form + form->patches);
    holes[NEXT] = at + form->length;
    while (guard != (const void *)patch && value(&guard->sum, holes, at) <= guard->limit)
      guard++;
    if (guard == (const void *)patch)
      break;
    if (!form->next)
      return 0;
  }
  if (!at || form->length > end - at)
    return 0;

  const unsigned *words = (const unsigned *)form + form->words;
  unsigned parts = form->length ? form->count / form->length : 0, address = at, part = 0;
#pragma nounroll
  for (unsigned index = 0, count = form->count; index != count; index++) {
    unsigned word = words[index];
#pragma nounroll
    for (; patch->word == index; patch++)
      word |= __builtin_rotateleft32(value(&patch->sum, holes, at), patch->rotation) & patch->mask;
    __tram_write_code(address, part++, word);
    if (__tram_code_unit() == 1 && part == parts)
      part = 0, address++;
  }
  return at + form->length;
}
