/* What VexRiscv runs from address 0: it turns the custom function unit on, starts the program, and does for it what
   Linux would. That is `write`, `exit`, and accesses that are not aligned. */
#include <stdint.h>

#define PRINT (*(volatile uint32_t *)0xF0000000)
#define EXIT (*(volatile uint32_t *)0xF0000004)

enum { LOAD_MISALIGNED = 4, STORE_MISALIGNED = 6, SYSTEM_CALL = 11 };
enum { A0 = 10, A1, A2, A7 = 17 };
enum { WRITE = 64, EXIT_THREAD = 93, EXIT_GROUP = 94, NO_SUCH_CALL = 38 };

#define REGISTERS "1,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

/* The program's stack starts with an argument count of 0. A trap saves the registers below it. */
__asm__(".globl _start\n"
        "_start: la t0, 1f; csrw mtvec, t0\n"
        "  li t0, 1 << 31; csrw 0xbc0, t0\n"
        "  li sp, (512 << 20) - 16\n"
        "  li t0, 0xF0000008; lw t0, (t0); jr t0\n"
        "1: sw sp, 4 * 2 - 128(sp); addi sp, sp, -128; sw zero, (sp)\n"
        "  .irp n," REGISTERS "\n sw x\\n, 4 * \\n(sp)\n .endr\n"
        "  mv a0, sp; csrr a1, mcause; csrr a2, mepc; csrr a3, mtval\n"
        "  addi t0, a2, 4; csrw mepc, t0; call trap\n"
        "  .irp n," REGISTERS "\n lw x\\n, 4 * \\n(sp)\n .endr\n"
        "  addi sp, sp, 128; mret");

static void print(const char *text, uint32_t count) {
  while (count--)
    PRINT = (uint8_t)*text++;
}

void trap(uint32_t *x, uint32_t cause, const uint32_t *instruction, volatile uint8_t *address) {
  const uint32_t word = *instruction, size = 1 << (word >> 12 & 3);
  if (cause == SYSTEM_CALL && x[A7] == WRITE) {
    print((const char *)x[A1], x[A2]);
    x[A0] = x[A2];
  } else if (cause == SYSTEM_CALL && (x[A7] == EXIT_THREAD || x[A7] == EXIT_GROUP)) {
    EXIT = x[A0];
  } else if (cause == SYSTEM_CALL) {
    x[A0] = -NO_SUCH_CALL;
  } else if (cause == STORE_MISALIGNED) {
    for (uint32_t byte = 0; byte < size; byte++)
      address[byte] = x[word >> 20 & 31] >> 8 * byte;
  } else if (cause == LOAD_MISALIGNED) {
    uint32_t value = 0;
    for (uint32_t byte = 0; byte < size; byte++)
      value |= (uint32_t)address[byte] << 8 * byte;
    const int is_signed_half = (word >> 12 & 7) == 1;
    x[word >> 7 & 31] = is_signed_half ? (uint32_t)(int16_t)value : value;
  } else {
    static const char message[] = "monitor: an illegal instruction, or another fault\n";
    print(message, sizeof message - 1);
    EXIT = 125;
  }
}
