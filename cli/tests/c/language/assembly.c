/* Empty `asm` statements with every kind of constraint and operand, as benchmarks use them, and labels as values. */
#include "../show.h"

typedef short pair __attribute__((vector_size(4)));
struct large {
    int words[5];
};

static void **volatile seen;

static int only_label(void) {
    static void *targets[] = {&&done};
    seen = targets;
    goto *seen[0];
done:
    return 5;
}

static NOINLINE int by_distance(int which) {
    static const int distances[] = {&&first - &&first, &&second - &&first, &&third - &&first};
    goto *(&&first + distances[which]);
first:
    which += 10;
second:
    which += 100;
third:
    return which;
}

static NOINLINE int never_jumps(int x) {
    __asm__ goto("" : "+r"(x) : : : other);
    return x;
other:
    return -1;
}

int main(void) {
    int x = OPAQUE(7), y;
    signed char small = OPAQUE(-3);
    long long wide = OPAQUE(0x123456789abcdef);
    float real = OPAQUE(1.5f);
    pair halves = {OPAQUE(1), -2};
    struct large large = {{1, 2, 3, 4, x}};
    int *pointer = &x;

    __asm__ volatile("" : : "g"(x), "m"(large), "X"(real), "i"(3), "rm"(small));
    __asm__ volatile("" : "+m"(x), "+m"(large));
    __asm__ volatile(" \n" : "+g"(small), "+r"(pointer) : : "cc", "memory");
    __asm__ volatile("" : "+r,m"(real) : : "memory");
    __asm__("" : "+r"(wide));
    __asm__("" : "+m"(halves));
    __asm__("" : "=g"(y) : "0"(x + 1));
    SHOW(x), SHOW(y), SHOW(small), SHOW(wide), SHOW(real), SHOW(halves[1]), SHOW(large.words[4]), SHOW(*pointer);

    SHOW(only_label() + only_label());
    for (int which = 0; which < 3; which++) SHOW(by_distance(OPAQUE(which)));
    SHOW(never_jumps(x));
    return 0;
}
