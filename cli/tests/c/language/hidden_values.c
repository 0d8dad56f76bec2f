/* Values that reach their use by ways that the optimiser cannot follow. */
#include "../show.h"

static volatile int three = 3, four = 4;
static char digits[2 * sizeof(void *)];

static NOINLINE int store_then_load(int *to, int *from, int x) {
    *to = x * x * x * x;
    return *from;
}

static NOINLINE void spell(uintptr_t address) {
    for (int i = 0; i < COUNT(digits); i++) digits[i] = "0123456789abcdef"[address >> 4 * (COUNT(digits) - 1 - i) & 15];
}

static NOINLINE int *read_back(void) {
    uintptr_t address = 0;
    for (int i = 0; i < COUNT(digits); i++) address = 16 * address + digits[i] - (digits[i] > '9' ? 'a' - 10 : '0');
    return (int *)address;
}

int main(void) {
    static int variable;
    spell((uintptr_t)&variable);
    SHOW(store_then_load(&variable, read_back(), three));

    int out, x = three, y = four;
    __asm__("" : "=r"(out) : "0"(x), "r"(y));
    SHOW(out);
    __asm__("" : "=r"(out), "+r"(x), "+r"(y));
    SHOW(10 * x + y);
    return 0;
}
