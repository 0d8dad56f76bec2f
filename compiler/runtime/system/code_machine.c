/* Code on a transport-triggered machine, where only an operation can write it. */
#include "code.h"

unsigned __tram_code_unit(void) { return 1; }

void __tram_write_code(unsigned long address, unsigned index, unsigned word) {
  __asm__ volatile("WRITE_INSTRUCTION" ::"r"((unsigned)address), "r"(index), "r"(word));
}
