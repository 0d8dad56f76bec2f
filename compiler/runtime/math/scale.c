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

static int as_int(long power) { return power == (int)power ? power : power < 0 ? -0x10000 : 0x10000; }

double scalbln(double x, long power) { return scalbn(x, as_int(power)); }
float scalblnf(float x, long power) { return scalbnf(x, as_int(power)); }
