/* Code for an instruction table, which is data like any other. */
#include "code.h"

unsigned __tram_code_unit(void) { return sizeof(unsigned); }

void __tram_write_code(unsigned long address, unsigned index, unsigned word) { ((unsigned *)address)[index] = word; }
