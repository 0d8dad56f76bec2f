/* Vectors of a wide register's own type, which stay whole between instructions that are computed lane by lane. */
#include "../show.h"
#include <stdarg.h>
#include <string.h>

#define VECTOR(type, bytes) type __attribute__((vector_size(bytes)))
typedef VECTOR(int, 8) int2;
typedef VECTOR(int, 16) int4;
typedef VECTOR(unsigned, 16) unsigned4;
typedef VECTOR(int, 32) int8;
typedef VECTOR(float, 16) float4;
typedef VECTOR(short, 8) short4;
typedef VECTOR(short, 16) short8;
typedef VECTOR(signed char, 4) char4;
typedef VECTOR(long long, 16) long2;
typedef int int3 __attribute__((ext_vector_type(3)));
typedef int4 loose4 __attribute__((aligned(1)));

#define SHOW_LANES(count, vector)                                            \
    do {                                                                     \
        __auto_type lanes = (vector);                                        \
        uint64_t sum = 0;                                                    \
        for (int i = 0; i < OPAQUE(count); i++) sum = mix(sum, BITS(lanes[i])); \
        SHOW(sum);                                                           \
    } while (0)

static volatile int4 first = {1, -2, 300000, -2147483647}, second = {7, 7, -9, 1 << 20};
static volatile int8 eight = {1, 2, 3, 4, 5, 6, 7, -8};
static int4 table[5] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {-1, -2, -3, -4}};
static char bytes[40];

static NOINLINE int4 chosen(int which, int4 a, int8 b, int3 c, int2 d) {
    return which ? a : (int4){b[0], b[7], c.z, d[1]};
}

static NOINLINE int8 doubled(int8 a) { return a + a; }

static NOINLINE int4 last_of(int count, ...) {
    va_list list;
    va_start(list, count);
    int4 last = {0};
    while (count--) last = va_arg(list, int4);
    va_end(list);
    return last;
}

int main(void) {
    int4 a = first, b = second;
    SHOW_LANES(4, (unsigned4)a + (unsigned4)b * 3);
    SHOW_LANES(4, a / b + a % 5);
    SHOW_LANES(4, (a >> 3 & b) ^ (int4)((unsigned4)a << (b & 7)));
    SHOW_LANES(4, (a < b) - (a == 1));
    SHOW_LANES(4, __builtin_elementwise_max(a, b) - __builtin_elementwise_abs(b));
    SHOW_LANES(4, __builtin_elementwise_add_sat(a, a));
    SHOW_LANES(4, __builtin_elementwise_popcount(a));
    SHOW_LANES(4, __builtin_shufflevector(a, b, 7, 0, 5, 0));
    SHOW_LANES(8, __builtin_shufflevector(a, b, 0, 4, 1, 5, 2, 6, 3, 7));
    SHOW(__builtin_reduce_add(b) + __builtin_reduce_min(a) / 2);

    SHOW_LANES(4, __builtin_convertvector(a, float4) * 0.5f);
    SHOW_LANES(4, __builtin_convertvector(__builtin_convertvector(b, float4) / 3, int4));
    SHOW_LANES(4, __builtin_convertvector(a, short4));
    SHOW_LANES(4, __builtin_convertvector(__builtin_convertvector(a, char4), int4));
    SHOW_LANES(4, (int4)((short8)a & (short8)b));
    SHOW_LANES(4, (int4)((long2)a | (long2)b));

    for (int i = 0; i < OPAQUE(4); i++) {
        a[i] = a[3 - i] / 2 + i;
        table[i + 1] = OPAQUE(i) & 1 ? a : table[i];
    }
    for (int i = 0; i < COUNT(table); i++) SHOW_LANES(4, table[i]);

    for (int offset = 0; offset < OPAQUE(6); offset++) {
        *(loose4 *)(bytes + offset) = b;
        memcpy(&a, bytes + offset, sizeof a);
        first = a;
        SHOW_LANES(4, *(volatile loose4 *)(bytes + offset) + first);
    }

    for (int which = 0; which < 2; which++)
        SHOW_LANES(4, chosen(OPAQUE(which), b, eight, (int3){1, 2, OPAQUE(3)}, (int2){4, OPAQUE(5)}));
    SHOW_LANES(8, doubled(eight));
    SHOW_LANES(4, last_of(2, a, (int4){9, 8, 7, 6}));
    return 0;
}
