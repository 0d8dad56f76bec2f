/* `code_machine.c` and `code_linux.c` each define this and `__tram_emit`. */
#include <compilette.h>

/* The addresses that an `h2_insn_t` counts for. */
unsigned __tram_code_unit(void);
