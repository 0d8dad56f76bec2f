/* The multipliers with which a compilette divides. A divisor of 0 gives any. */
#include <compilette.h>

/* high * 2^32 / divisor, for a `high` below the divisor. A division of 64 bits would take several times as long. */
static unsigned fraction(unsigned high, unsigned divisor) {
  unsigned quotient = 0;
#pragma unroll 4
  for (int bit = 0; bit < 32; bit++) {
    unsigned rest = divisor - high, fits = high >= rest;
    quotient += quotient + fits;
    high = fits ? high - rest : high + high;
  }
  return quotient;
}

/* With 2^e the least power of two that is not below the divisor, this is e - 1. */
static unsigned exponent_below(unsigned divisor) { return 31 - __builtin_clz(divisor - 1); }

/* 2^power / divisor, rounded up, is exact for numbers of n bits if it is too large by at most 2^(power - n) / divisor.
   A short form is asked for only with a positive divisor that is no power of two. */
__attribute__((noinline)) struct __tram_reciprocal __tram_signed_reciprocal(int divisor, int may_be_short) {
  unsigned size = divisor < 0 ? -(unsigned)divisor : divisor;
  if (size < 2)
    return (struct __tram_reciprocal){1, 0, 0};
  unsigned shift = exponent_below(size), exact = fraction(1u << shift, size), half = exact / 2 + 1;
  if (may_be_short && half * size <= 1u << shift)
    return (struct __tram_reciprocal){half, shift - 1, 1};
  return (struct __tram_reciprocal){exact + 1, shift, 0};
}

/* The long form's multiplier has a 33rd bit, which the stencil adds by itself. */
__attribute__((noinline)) struct __tram_reciprocal __tram_unsigned_reciprocal(unsigned divisor, int may_be_short) {
  if (divisor < 2)
    return (struct __tram_reciprocal){1, 0, 0};
  unsigned shift = exponent_below(divisor), exact = fraction((2u << shift) - divisor, divisor);
  unsigned half = (1u << 31) + exact / 2 + 1;
  if (may_be_short && half * divisor <= 1u << shift)
    return (struct __tram_reciprocal){half, shift, 1};
  return (struct __tram_reciprocal){exact + 1, shift, 0};
}
