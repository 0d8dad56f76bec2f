/* Jump tables, sparse switches, computed gotos and irreducible loops. */
#include "../show.h"

static volatile int trace;

static NOINLINE int dense(int selector) {
    switch (selector) {
    case -2: trace += 3; break;
    case -1: trace ^= 0x55; /* falls through */
    case 0: trace <<= 1; break;
    case 1: return trace--;
    case 2: trace = -trace; break;
    case 4: return 7;
    case 5: trace |= 0x100; break;
    case 6: trace &= 0xfff; break;
    default: return -1;
    }
    return trace;
}

static NOINLINE int sparse(long long selector) {
    switch (selector) {
    case -0x100000000: return 1;
    case -1: return 2;
    case 4096: return 3;
    case 1 << 30: return 4;
    case 0x100000000: return 5;
    }
    return 0;
}

static NOINLINE int interpret(const unsigned char *code) {
    static const void *const handlers[] = {&&increment, &&shift, &&negate, &&stop};
    int value = 0;
    goto *handlers[*code++];
increment: value++; goto *handlers[*code++];
shift: value *= 4; goto *handlers[*code++];
negate: value = -value; goto *handlers[*code++];
stop: return value;
}

static NOINLINE int enter_in_the_middle(int count) {
    int sum = 0, passes = (count + 3) >> 2;
    switch (count & 3) {
    case 0: do { sum += trace;
    case 3: sum ^= passes;
    case 2: sum += 5;
    case 1: sum *= 2;
            } while (--passes > 0);
    }
    return sum;
}

/* The variables change places on every pass, which tests the copies that stand for phi nodes. */
static NOINLINE int rotate_variables(int count) {
    int a = 1, b = 20, c = 300, last = 0;
    while (count--) last = a, a = b, b = c, c = last;
    return a + 2 * b + 4 * c + 8 * last;
}

int main(void) {
    for (int i = -4; i < 9; i++) SHOW(dense(i));
    for (int i = 0; i < 34; i += 2) SHOW(sparse(1LL << i) + 8 * sparse(-(1LL << i)));
    SHOW(interpret((const unsigned char[]){0, 0, 1, 2, 0, 1, OPAQUE(3)}));
    for (int i = 0; i < 7; i++) SHOW(enter_in_the_middle(i + 1) + rotate_variables(i));
    return 0;
}
