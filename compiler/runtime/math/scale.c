/* Scaling by a power of two. newlib's `scalbnf` misses the least subnormal, and its `scalbln` overflows a `long`. */
#include <math.h>
#include <stdint.h>

typedef uint32_t bits;
#define FRACTION 23
#include "../arithmetic/number.h"

float scalbnf(float x, int power) {
  bits pattern = __builtin_bit_cast(bits, x), magnitude = pattern & ~SIGN;
  if (is_special(magnitude))
    return x;
  struct number number = unpack(magnitude);
  power = power > 4 * BIAS ? 4 * BIAS : power < -4 * BIAS ? -4 * BIAS : power;
  return __builtin_bit_cast(float, pack(pattern & SIGN, number.exponent + power, number.significand));
}

/* A `long` is no wider than an `int`. */
double scalbln(double x, long power) { return scalbn(x, power); }
float scalblnf(float x, long power) { return scalbnf(x, power); }
