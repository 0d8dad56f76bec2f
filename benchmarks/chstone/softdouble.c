/* IEEE 754 double precision in integer arithmetic: add, multiply and divide on edge cases and random operands, and a
 * sine series made of the three. Rounding is to nearest, ties to even. */
#include "workload.h"

typedef uint64_t f64;

#define SIGN_BIT (UINT64_C(1) << 63)
#define HIDDEN_BIT (UINT64_C(1) << 52)
#define INFINITE UINT64_C(0x7ff0000000000000)
#define NOT_A_NUMBER UINT64_C(0x7ff8000000000000)
#define ONE UINT64_C(0x3ff0000000000000)

/* In working form the leading one of a significand is bit 62, with ten extra bits at the low end. */
enum { BIAS = 1023, LARGEST_EXPONENT = 2046, EXTRA_BITS = 10 };

struct parts {
    int exponent;
    uint64_t significand;
};

static inline f64 absolute(f64 value) { return value & ~SIGN_BIT; }

/* A shift that leaves bit 0 set if it loses any ones, which is all that rounding needs to know of them. */
static inline uint64_t shift_right_sticky(uint64_t bits, int count) {
    if (count >= 63) return bits != 0;
    return bits >> count | ((bits & ((UINT64_C(1) << count) - 1)) != 0);
}

/* The significand is not zero. */
static inline struct parts normalise(struct parts number) {
    if (number.significand >> 63) return (struct parts){number.exponent + 1, shift_right_sticky(number.significand, 1)};
    while (!(number.significand >> 54)) number.significand <<= 8, number.exponent -= 8;
    while (!(number.significand >> 62)) number.significand <<= 1, number.exponent -= 1;
    return number;
}

/* The value is finite and not zero. */
static inline struct parts unpack(f64 value) {
    int exponent = (int)(absolute(value) >> 52);
    uint64_t fraction = value & (HIDDEN_BIT - 1);
    if (exponent == 0) return normalise((struct parts){1, fraction << EXTRA_BITS});
    return (struct parts){exponent, (fraction | HIDDEN_BIT) << EXTRA_BITS};
}

static f64 round_and_pack(f64 sign, struct parts number) {
    number = normalise(number);
    if (number.exponent > LARGEST_EXPONENT) return sign | INFINITE;
    if (number.exponent < 1) number = (struct parts){1, shift_right_sticky(number.significand, 1 - number.exponent)};
    uint64_t is_odd = number.significand >> EXTRA_BITS & 1;
    uint64_t rounded = (number.significand + (1 << (EXTRA_BITS - 1)) - 1 + is_odd) >> EXTRA_BITS;
    /* The hidden bit, and any carry from rounding, count up into the exponent. */
    return sign | (((uint64_t)(number.exponent - 1) << 52) + rounded);
}

static f64 add(f64 a, f64 b) {
    f64 large = absolute(a) < absolute(b) ? b : a, small = absolute(a) < absolute(b) ? a : b;
    if (absolute(large) > INFINITE) return NOT_A_NUMBER;
    if ((a ^ b) == SIGN_BIT) return absolute(a) == INFINITE ? NOT_A_NUMBER : 0;
    if (absolute(large) == INFINITE || absolute(small) == 0) return large;

    struct parts sum = unpack(large), addend = unpack(small);
    uint64_t aligned = shift_right_sticky(addend.significand, sum.exponent - addend.exponent);
    sum.significand += (a ^ b) & SIGN_BIT ? -aligned : aligned;
    return round_and_pack(large & SIGN_BIT, sum);
}

static f64 multiply(f64 a, f64 b) {
    f64 sign = (a ^ b) & SIGN_BIT;
    a = absolute(a), b = absolute(b);
    if (a > INFINITE || b > INFINITE) return NOT_A_NUMBER;
    if (a == INFINITE || b == INFINITE) return a == 0 || b == 0 ? NOT_A_NUMBER : sign | INFINITE;
    if (a == 0 || b == 0) return sign;

    struct parts x = unpack(a), y = unpack(b);
    uint64_t x_high = x.significand >> 32, x_low = (uint32_t)x.significand;
    uint64_t y_high = y.significand >> 32, y_low = (uint32_t)y.significand;
    uint64_t low = x_low * y_low, middle = x_high * y_low + x_low * y_high + (low >> 32);
    uint64_t high = x_high * y_high + (middle >> 32);
    bool inexact = (uint32_t)(middle | low) != 0;
    return round_and_pack(sign, (struct parts){x.exponent + y.exponent - BIAS + 2, high | inexact});
}

static f64 divide(f64 a, f64 b) {
    f64 sign = (a ^ b) & SIGN_BIT;
    a = absolute(a), b = absolute(b);
    if (a > INFINITE || b > INFINITE || (a == b && (a == 0 || a == INFINITE))) return NOT_A_NUMBER;
    if (a == INFINITE || b == 0) return sign | INFINITE;
    if (a == 0 || b == INFINITE) return sign;

    /* The quotient may start with a zero, and rounding needs one bit more than the result's 53. */
    enum { QUOTIENT_BITS = 55 };
    struct parts x = unpack(a), y = unpack(b);
    uint64_t remainder = x.significand, quotient = 0;
    for (int bit = 0; bit < QUOTIENT_BITS; bit++) {
        quotient <<= 1;
        if (remainder >= y.significand) remainder -= y.significand, quotient |= 1;
        remainder <<= 1;
    }
    quotient = quotient << (63 - QUOTIENT_BITS) | (remainder != 0);
    return round_and_pack(sign, (struct parts){x.exponent - y.exponent + BIAS, quotient});
}

static f64 from_positive_integer(uint32_t value) { return round_and_pack(0, (struct parts){BIAS + 62, value}); }

static f64 sine(f64 angle) {
    f64 minus_square = multiply(angle, angle) ^ SIGN_BIT, term = angle, sum = angle;
    for (uint32_t n = 2; n <= 16; n += 2) {
        term = divide(multiply(term, minus_square), from_positive_integer(n * (n + 1)));
        sum = add(sum, term);
    }
    return sum;
}

static uint32_t fold_double(uint32_t checksum, f64 value) {
    return fold(fold(checksum, (uint32_t)(value >> 32)), (uint32_t)value);
}

static uint32_t fold_results(uint32_t checksum, f64 a, f64 b) {
    return fold_double(fold_double(fold_double(checksum, add(a, b)), multiply(a, b)), divide(a, b));
}

/* The exponents lie close enough together for sums to overlap. */
static f64 random_double(uint32_t *state) {
    uint64_t high = (next_random(state) & 0x81ffffff) | 0x40000000;
    return high << 32 | next_random(state);
}

static bool round_is_right(void) {
    enum { EDGES = 8 };
    static const volatile f64 edges[EDGES] = {
        0, SIGN_BIT | 3, HIDDEN_BIT + 1, ONE, SIGN_BIT | (ONE + 1), INFINITE - 1, SIGN_BIT | INFINITE, NOT_A_NUMBER,
    };
    uint32_t state = seed, checksum = 0;
    for (int i = 0; i < EDGES; i++)
        for (int j = 0; j < EDGES; j++) checksum = fold_results(checksum, edges[i], edges[j]);
    for (int i = 0; i < 64; i++) {
        f64 first = random_double(&state);
        checksum = fold_results(checksum, first, random_double(&state));
    }
    for (uint32_t tenths = 1; tenths <= 8; tenths++)
        checksum = fold_double(checksum, sine(divide(from_positive_integer(tenths), from_positive_integer(10))));
    return checksum == 0x6efeaf17;
}

int main(void) { return run_rounds(round_is_right); }
