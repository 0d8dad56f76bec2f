/* Non-local jumps out of deep calls, with values kept across them. */
#include "../show.h"

#include <setjmp.h>

static jmp_buf outer, inner;

static NOINLINE int dive(int depth, jmp_buf target, int value) {
    volatile int padding[depth + 1];
    padding[depth] = depth;
    if (depth == 0) longjmp(target, value);
    return dive(depth - 1, target, value) + padding[depth];
}

static NOINLINE void rethrow(void) {
    if (setjmp(inner) == 0) dive(3, inner, 5);
    SHOW(77);
    dive(2, outer, 9);
}

static NOINLINE int attempts(int unchanged) {
    volatile int count = 0;
    int derived = unchanged * 3;
    switch (setjmp(outer)) {
    case 0: count += 1; dive(5, outer, 0); break;
    case 1: count += 10; dive(1, outer, 2); break;
    case 2: count += 100; rethrow(); break;
    case 9: count += 1000;
    }
    return count + derived + unchanged;
}

int main(void) {
    int a = OPAQUE(11), b = OPAQUE(22), c = OPAQUE(33);
    for (int i = 0; i < 2; i++) SHOW(attempts(a + i) + b - c);
    return 0;
}
