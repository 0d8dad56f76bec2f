/* All that runs on VexRiscv besides the program. The addresses are those of ../custom-instructions/soc.cpp. */
#include <stdio.h>

#define PRINT (*(volatile unsigned *)0xF0000000)

/* Reset leads here. The result of main ends the simulation. */
__asm__(".pushsection .text\n"
        ".globl _start\n"
        "_start: li sp, 1 << 20; call main\n"
        "  li t0, 0xF0000004; sw a0, (t0)\n"
        "1: j 1b\n"
        ".popsection");

int puts(const char *text) {
  while (*text)
    PRINT = *text++;
  PRINT = '\n';
  return 0;
}
