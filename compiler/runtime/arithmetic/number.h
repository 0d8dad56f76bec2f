/* IEEE 754 numbers taken apart and put together, rounding to nearest with ties to even. The including file defines
   `bits`, an unsigned type as wide as the format, and the number of FRACTION bits.

   While it is worked on, a number is a biased exponent and a significand whose leading one is at TOP, which leaves
   room for a carry above and SPARE bits below. The lowest of those is set if anything below it was. */

#include "machine.h"

#define WIDTH (int)(8 * sizeof(bits))
#define SPARE (WIDTH - 2 - FRACTION)
#define SIGN ((bits)1 << (WIDTH - 1))
#define TOP (SIGN >> 1)
#define IMPLICIT ((bits)1 << FRACTION)
#define INFINITE (SIGN - IMPLICIT)
#define NOT_A_NUMBER (INFINITE | IMPLICIT >> 1)
#define BIAS (int)(INFINITE >> FRACTION >> 1)

struct number {
  int exponent;
  bits significand;
};

static inline bits shift_sticky(bits x, unsigned count) {
  if (count >= WIDTH)
    return x != 0;
  bits kept = x >> count;
  return kept | (kept << count != x);
}

/* The significand is not zero. */
static inline struct number normalise(int exponent, bits significand) {
  if (significand & SIGN)
    return (struct number){exponent + 1, significand >> 1 | (significand & 1)};
  if (HAS(clz) && HAS(shifter)) {
    int shift = (WIDTH > 32 ? __builtin_clzll(significand) : __builtin_clz(significand)) - 1;
    return (struct number){exponent - shift, significand << shift};
  }
  while (!(significand & TOP))
    if (significand < TOP >> 7)
      significand <<= 8, exponent -= 8;
    else
      significand += significand, exponent--;
  return (struct number){exponent, significand};
}

/* The magnitude is finite and not zero. */
static inline struct number unpack(bits magnitude) {
  if (__builtin_expect(magnitude < IMPLICIT, 0))
    return normalise(1, magnitude << SPARE);
  return (struct number){magnitude >> FRACTION, (magnitude << SPARE & (TOP - 1)) | TOP};
}

__attribute__((noinline)) static bits pack(bits sign, int exponent, bits significand) {
  struct number x = normalise(exponent, significand);
  if (x.exponent > 2 * BIAS)
    return sign | INFINITE;
  if (__builtin_expect(x.exponent < 1, 0))
    x = (struct number){1, shift_sticky(x.significand, 1 - x.exponent)};
  bits rounded = (x.significand + ((1 << (SPARE - 1)) - 1 + ((unsigned)x.significand >> SPARE & 1))) >> SPARE;
  /* The leading one, and any carry out of rounding, add to the exponent. */
  return sign | (((bits)(x.exponent - 1) << FRACTION) + rounded);
}

/* Zero, infinite or not a number. */
static inline int is_special(bits magnitude) { return __builtin_expect(magnitude - 1 >= INFINITE - 1, 0); }
