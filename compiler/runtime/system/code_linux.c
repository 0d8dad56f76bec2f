/* Code for an instruction table, which is data like any other. */
#include "code.h"

unsigned __tram_code_unit(void) { return sizeof(h2_insn_t); }

/* The linker has put a function that writes the stencil in its place. The optimiser must not see the stencil there. */
__attribute__((always_inline)) unsigned long __tram_emit(unsigned long at, unsigned long end, const void *stencil, unsigned *holes) {
  unsigned long (*copy)(unsigned long, unsigned long, unsigned *);
  __asm__("" : "=r"(copy) : "0"(stencil));
  return at ? copy(at, end, holes) : 0;
}
