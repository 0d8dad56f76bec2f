/* How code is written: `code_machine.c` and `code_linux.c` each define these. */

/* The addresses that an `h2_insn_t` counts for. It is 1 where addresses count instructions. */
unsigned __tram_code_unit(void);

/* Writes the word with this index from an address on. Where addresses count instructions, it is a part of that one. */
void __tram_write_code(unsigned long address, unsigned index, unsigned word);
