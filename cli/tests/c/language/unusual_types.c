/* Integers of any width, vectors, 64-bit and large atomics, aliases and weak symbols. */
#include "../show.h"

#include <stdatomic.h>

typedef unsigned _BitInt(100) hundred;
typedef signed _BitInt(11) eleven;
typedef short shorts __attribute__((vector_size(8)));

struct triple {
    int a, b, c;
};

static _Atomic struct triple shared;
static atomic_llong total = 1LL << 40;

int original(int value) { return value + 1; }
int another_name(int) __attribute__((alias("original")));
extern int absent(void) __attribute__((weak));

static NOINLINE shorts blend(shorts a, shorts b) { return (a * b + (a >> 1)) & (a > b); }

int main(void) {
    hundred big = (hundred)OPAQUE(0x123456789abcdef1ull) << OPAQUE(33);
    SHOW((uint64_t)(big * big >> 36));
    SHOW((uint64_t)(big / OPAQUE(1000003)) + (uint64_t)(big % OPAQUE(1000003)));
    SHOW((int)((eleven)OPAQUE(1500) / (eleven)OPAQUE(7)));

    shorts mixed = blend((shorts){OPAQUE(9), -2, 300, 4}, (shorts){5, -6, 7, 8});
    for (int lane = 0; lane < OPAQUE(4); lane++) SHOW(mixed[lane]);

    shared = (struct triple){1, 2, OPAQUE(3)};
    struct triple old = atomic_exchange(&shared, ((struct triple){4, 5, 6}));
    SHOW(atomic_compare_exchange_strong(&shared, &old, ((struct triple){7, 8, 9})) + 2 * old.c);
    SHOW(atomic_compare_exchange_strong(&shared, &old, ((struct triple){7, 8, 9})) + 2 * atomic_load(&shared).b);
    SHOW(atomic_fetch_sub(&total, OPAQUE(1)) + total);

    SHOW(OPAQUE(&another_name)(1) + (absent ? absent() : 40));
    return 0;
}
