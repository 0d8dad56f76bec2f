/* `_Float16`. Each result is cast, since the host would keep more digits within an expression. */
#define __STDC_WANT_IEC_60559_TYPES_EXT__
#include "../show.h"
#include <float.h>
#include <stdarg.h>

typedef _Float16 half;
typedef half halves __attribute__((vector_size(8)));

static const volatile uint16_t patterns[] = {0x0000, 0x8000, 0x0001, 0x83ff, 0x0400, 0x3c00, 0x3c01, 0xbe00,
                                             0x3555, 0x4900, 0x5bff, 0x1001, 0x7bff, 0xfc00, 0x7e00};
static volatile half values[COUNT(patterns)];

/* Ties, and what lies just beside them. The last ones are rounded wrongly if they go through `float`. */
static const volatile double wider[] = {0x1p-25,   0x1.000002p-25, 0x1.8p-24, 0x1.ffcp-15, 0x1.002p0,          0x1.006p0,
                                        65519.99, 65520,          -1e30,     0.1,         0x1.0020000001p0, 0x1.005fffffffp0};
static const volatile long long integers[] = {0, 1, -1, 127, 2049, 2051, -4098, 65519, 65520, 1 << 30, -(1ll << 40)};

static uint64_t half_bits(half value) {
    uint16_t bits = (union { half value; uint16_t bits; }){value}.bits;
    return (bits & 0x7fff) > 0x7c00 ? 0x7e00 : bits;
}

struct pair { half first; char tag; half second; };

static NOINLINE struct pair swapped(struct pair pair, half more) {
    return (struct pair){pair.second, pair.tag, (half)(pair.first + more)};
}

static NOINLINE half total(int count, ...) {
    va_list list;
    va_start(list, count);
    half sum = 0;
    while (count--) sum += va_arg(list, half);
    va_end(list);
    return sum;
}

int main(void) {
    for (int i = 0; i < COUNT(patterns); i++) values[i] = (union { uint16_t bits; half value; }){patterns[i]}.value;

    SHOW_PAIRS(half, values, 1, half_bits(a + b));
    SHOW_PAIRS(half, values, 1, half_bits(a - b));
    SHOW_PAIRS(half, values, 1, half_bits(a * b));
    SHOW_PAIRS(half, values, 1, half_bits(a / b));
    SHOW_PAIRS(half, values, 1, half_bits((half)(a * b) + a));
    SHOW_PAIRS(half, values, 1, half_bits(b - (half)(a * a)));
    SHOW_PAIRS(half, values, 1, (a == b) + 2 * (a != b) + 4 * (a < b) + 8 * (a <= b) + 16 * (a > b) + 32 * (a >= b));
    SHOW_PAIRS(half, values, 1, __builtin_islessgreater(a, b) + 2 * __builtin_isunordered(a, b) + 4 * !(a < b));
    SHOW_PAIRS(half, values, 1, half_bits(a > b ? a : -b));

    SHOW_EACH(half, values, 1, half_bits(__builtin_fabsf16(a)));
    SHOW_EACH(half, values, 1, half_bits(__builtin_sqrtf(a)));
    SHOW_EACH(half, values, 1, __builtin_isnan(a) + 2 * !!__builtin_isinf(a) + 4 * __builtin_isnormal(a));
    SHOW_EACH(half, values, 1, (float)a);
    SHOW_EACH(half, values, 1, (double)a);
    SHOW_EACH(half, values, __builtin_isfinite(a), (int)a);
    SHOW_EACH(half, values, __builtin_isfinite(a), (long long)a);
    SHOW_EACH(half, values, a >= 0 && a < 256, (unsigned char)a);
    SHOW_EACH(half, values, a >= 0 && __builtin_isfinite(a), (unsigned)a);

    SHOW_EACH(float, wider, 1, half_bits(a));
    SHOW_EACH(double, wider, 1, half_bits(a));
    SHOW_EACH(signed char, integers, 1, half_bits(a));
    SHOW_EACH(unsigned short, integers, 1, half_bits(a));
    SHOW_EACH(int, integers, 1, half_bits(a));
    SHOW_EACH(unsigned, integers, 1, half_bits(a));
    SHOW_EACH(long long, integers, 1, half_bits(a));

    static const half literals[] = {0.1f16, -1.5e3F16, 0x1p-24f16, FLT16_MAX, FLT16_MIN, FLT16_EPSILON};
    SHOW_EACH(half, literals, 1, half_bits(a));
    SHOW(_Generic(1.0f16 + 1, half: sizeof(half), default: 0));

    struct pair pair = swapped((struct pair){values[5], 1, values[7]}, values[8]);
    SHOW(half_bits(pair.first) << 16 | half_bits(pair.second));
    SHOW(half_bits(total(3, values[5], values[8], values[9])));
    halves vector = {values[5], values[7], values[8], values[9]};
    vector = vector * vector;
    for (int i = 0; i < 4; i++) SHOW(half_bits(vector[i]));
    return 0;
}
