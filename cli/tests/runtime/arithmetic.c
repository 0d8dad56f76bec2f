/* Runs the runtime's arithmetic routines on the host, against the host's own hardware. They are too slow in a simulated
 * machine for this many operands. Prints each difference, then the number of comparisons. */
#include FORMAT_SOURCE

#include <stdio.h>

uint64_t __extendsfdf2(uint32_t), __ashldi3(uint64_t, unsigned), __lshrdi3(uint64_t, unsigned);
uint64_t __muldi3(uint64_t, uint64_t), __udivdi3(uint64_t, uint64_t), __umoddi3(uint64_t, uint64_t);
int64_t __ashrdi3(int64_t, unsigned), __divdi3(int64_t, int64_t), __moddi3(int64_t, int64_t);
uint32_t __truncdfsf2(uint64_t), __ashlsi3(uint32_t, unsigned), __lshrsi3(uint32_t, unsigned);
uint32_t __mulsi3(uint32_t, uint32_t), __udivsi3(uint32_t, uint32_t), __umodsi3(uint32_t, uint32_t);
int32_t __ashrsi3(int32_t, unsigned), __divsi3(int32_t, int32_t), __modsi3(int32_t, int32_t);
uint32_t __tram_serial_lshr(uint32_t, unsigned);
int32_t __tram_serial_ashr(int32_t, unsigned);

#if FRACTION == 23
typedef float real;
#define ROUTINE(before, after) __##before##sf##after
#else
typedef double real;
#define ROUTINE(before, after) __##before##df##after
#endif

#define AS(type, value) ((union { __typeof__(value) from; type to; }){value}.to)

static uint64_t state = 1, comparisons, differences;

static uint64_t draw(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state ^ state >> 29) * 0xbf58476d1ce4e5b9u >> 32 | (state & ~0xffffffffull);
}

/* Long runs of zeros and ones are what make ties and carries. */
static uint64_t draw_pattern(void) {
    uint64_t run = UINT64_MAX >> draw() % 64 << draw() % 64;
    uint64_t kinds[] = {draw(), draw() >> draw() % 64, run, ~run, run + 1, draw() & run, draw() | run, 0};
    return kinds[draw() % 8];
}

static bits draw_real(bits near) {
    bits top = (bits)-1 >> (FRACTION + 1), exponent = (near >> FRACTION) + draw() % 5 - 2;
    bits exponents[] = {0, 1, top, top - 1, draw(), top / 2 + draw() % 70, top / 2 - draw() % 160, exponent,
                        exponent, exponent + draw() % 64, top / 2 - exponent, top / 2 + exponent};
    bits sign_and_exponent = (draw() & (top + 1)) | (exponents[draw() % 12] & top);
    return sign_and_exponent << FRACTION | (draw_pattern() & (((bits)1 << FRACTION) - 1));
}

static void expect(const char *what, uint64_t a, uint64_t b, uint64_t got, uint64_t wanted) {
    comparisons++;
    if (got != wanted && differences++ < 20) printf("%s of %lx, %lx: %lx, not %lx\n", what, a, b, got, wanted);
}

static uint64_t float_bits(float x) { return x == x ? AS(uint32_t, x) : 1; }
static uint64_t double_bits(double x) { return x == x ? AS(uint64_t, x) : 1; }

#define SAME(got, wanted) expect(#got, a, b, got, wanted)
#define SAME_REAL(got, wanted) expect(#got, a, b, double_bits(AS(real, got)), double_bits((real)(wanted)))

static void try_reals(bits a, bits b) {
    real x = AS(real, a), y = AS(real, b);
    SAME_REAL(ROUTINE(add, 3)(a, b), x + y);
    SAME_REAL(ROUTINE(sub, 3)(a, b), x - y);
    SAME_REAL(ROUTINE(mul, 3)(a, b), x * y);
    SAME_REAL(ROUTINE(div, 3)(a, b), x / y);
    SAME(ROUTINE(eq, 2)(a, b) == 0, x == y);
    SAME(ROUTINE(ne, 2)(a, b) != 0, x != y);
    SAME(ROUTINE(lt, 2)(a, b) < 0, x < y);
    SAME(ROUTINE(le, 2)(a, b) <= 0, x <= y);
    SAME(ROUTINE(gt, 2)(a, b) > 0, x > y);
    SAME(ROUTINE(ge, 2)(a, b) >= 0, x >= y);
    SAME(ROUTINE(unord, 2)(a, b) != 0, x != x || y != y);
    if (x >= -0x1p31 && x < 0x1p31) SAME(ROUTINE(fix, si)(a), (int32_t)x);
    if (x > -1 && x < 0x1p32) SAME(ROUTINE(fixuns, si)(a), (uint32_t)x);
    if (x >= -0x1p63 && x < 0x1p63) SAME(ROUTINE(fix, di)(a), (int64_t)x);
    if (x > -1 && x < 0x1p64) SAME(ROUTINE(fixuns, di)(a), (uint64_t)x);
    if (sizeof x == 4) SAME(double_bits(AS(double, __extendsfdf2(a))), double_bits(x));
    if (sizeof x == 8) SAME(float_bits(AS(float, __truncdfsf2(a))), float_bits(x));
}

static void try_longs(uint64_t a, uint64_t b) {
    SAME_REAL(ROUTINE(floatsi, )(a), (int32_t)a);
    SAME_REAL(ROUTINE(floatunsi, )(a), (uint32_t)a);
    SAME_REAL(ROUTINE(floatdi, )(a), (int64_t)a);
    SAME_REAL(ROUTINE(floatundi, )(a), a);
    SAME(__ashldi3(a, b % 64), a << b % 64);
    SAME(__lshrdi3(a, b % 64), a >> b % 64);
    SAME(__ashrdi3(a, b % 64), (int64_t)a >> b % 64);
    SAME(__muldi3(a, b), a * b);
    if (!b) return;
    SAME(__udivdi3(a, b), a / b);
    SAME(__umoddi3(a, b), a % b);
    if (b == UINT64_MAX) return;
    SAME(__divdi3(a, b), (int64_t)a / (int64_t)b);
    SAME(__moddi3(a, b), (int64_t)a % (int64_t)b);
}

static void try_words(uint32_t a, uint32_t b) {
    SAME(__ashlsi3(a, b % 32), a << b % 32);
    SAME(__lshrsi3(a, b % 32), a >> b % 32);
    SAME(__ashrsi3(a, b % 32), (int32_t)a >> b % 32);
    SAME(__tram_serial_lshr(a, b % 32), a >> b % 32);
    SAME(__tram_serial_ashr(a, b % 32), (int32_t)a >> b % 32);
    SAME(__mulsi3(a, b), a * b);
    if (!b) return;
    SAME(__udivsi3(a, b), a / b);
    SAME(__umodsi3(a, b), a % b);
    if (b == UINT32_MAX) return;
    SAME(__divsi3(a, b), (int32_t)a / (int32_t)b);
    SAME(__modsi3(a, b), (int32_t)a % (int32_t)b);
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        bits a = draw_real(draw());
        try_reals(a, draw_real(a));
        try_longs(draw_pattern(), draw_pattern());
        try_words(draw_pattern(), draw_pattern());
    }
    printf("%lu comparisons\n", comparisons);
    return differences != 0;
}
