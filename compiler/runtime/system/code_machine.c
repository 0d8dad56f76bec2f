/* Code on a transport-triggered machine, where only an operation can write it. */
#include "code.h"

unsigned __tram_code_unit(void) { return 1; }

/* The linker has put a table in the stencil's place, in the layout that `link/stencils.rs` writes. */
enum { START = 1, NEXT };

/* They come in the order of their words, and end with one whose word is none. */
struct patch {
  unsigned word, hole, addend, rotation, mask;
};

/* Its patches follow its words. */
struct table {
  unsigned length, parts, words[];
};

__attribute__((noinline)) unsigned long __tram_emit(unsigned long at, unsigned long end, const void *stencil, unsigned *holes) {
  const struct table *table;
  __asm__("" : "=r"(table) : "0"(stencil));
  unsigned length = table->length, parts = table->parts, index = 0;
  if (!at || length > end - at)
    return 0;
  holes[START] = at;
  holes[NEXT] = at + length;
  const struct patch *patch = (const void *)(table->words + length * parts);
#pragma nounroll
  for (unsigned address = at; address != (unsigned)at + length; address++)
#pragma nounroll
    for (unsigned part = 0; part != parts; part++, index++) {
      unsigned word = table->words[index];
#pragma nounroll
      for (; patch->word == index; patch++)
        word |= __builtin_rotateleft32(holes[patch->hole] + patch->addend, patch->rotation) & patch->mask;
      __asm__ volatile("WRITE_INSTRUCTION" ::"r"(address), "r"(part), "r"(word));
    }
  return at + length;
}
