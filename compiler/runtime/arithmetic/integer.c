/* Multiplication, division and shifts of 32-bit words, for machines that lack the operations. */
#ifndef __TCE64__
#include "reciprocal.h"

typedef uint32_t word;
typedef int32_t signed_word;
#include "divide.h"
#include "steps.h"

uint32_t __ashlsi3(uint32_t x, unsigned count) { SHIFT_IN_STAGES(x, <<, count); }
uint32_t __lshrsi3(uint32_t x, unsigned count) { SHIFT_IN_STAGES(x, >>, count); }
int32_t __ashrsi3(int32_t x, unsigned count) { SHIFT_IN_STAGES(x, >>, count); }

uint32_t __tram_serial_lshr(uint32_t x, unsigned count) { return take_high_bits(0, x, count); }
int32_t __tram_serial_ashr(int32_t x, unsigned count) { return take_high_bits(-(x < 0), x, count); }

uint32_t __mulsi3(uint32_t a, uint32_t b) { return multiply(a, b); }

static inline unsigned leading_zeros(word x) {
  if (HAS(clz))
    return __builtin_clz(x);
  unsigned count = 0;
  for (unsigned half = 16; half; half >>= 1)
    if (!(x >> (32 - half)))
      x = opaque(x << half), count += half;
  return count;
}

/* Each product takes about 13 bits off the remainder, or brings it below twice the divisor. */
__attribute__((always_inline)) static inline struct division divide_word(word n, word d) {
  if (!DIVIDES_BY_PRODUCTS || n >> 6 < d || !d)
    return divide(n, d);
  unsigned zeros = leading_zeros(d);
  word inverse = reciprocal((d << zeros >> 16) + 1);
  word quotient = (n >> 16) * inverse >> (31 - zeros), more;
  n -= quotient * d;
  if (zeros >= 12)
    more = (n >> 5) * inverse >> (42 - zeros), quotient += more, n -= more * d;
  if (zeros >= 23)
    more = n * inverse >> (47 - zeros), quotient += more, n -= more * d;
  while (n >= d)
    n = opaque(n - d), quotient++;
  return (struct division){quotient, n};
}

static inline word size(int32_t x) { return with_sign(x, x < 0); }

uint32_t __udivsi3(uint32_t n, uint32_t d) { return divide_word(n, d).quotient; }
uint32_t __umodsi3(uint32_t n, uint32_t d) { return divide_word(n, d).remainder; }
int32_t __divsi3(int32_t n, int32_t d) { return with_sign(divide_word(size(n), size(d)).quotient, (n ^ d) < 0); }
int32_t __modsi3(int32_t n, int32_t d) { return with_sign(divide_word(size(n), size(d)).remainder, n < 0); }
#endif
