/* Multiplication, division and shifts of words, for machines that lack the operations. */
#include "opaque.h"
#include "reciprocal.h"
#include <stdint.h>

typedef uint32_t word;
#include "divide.h"

#define SHIFT_IN_STAGES(x, shift, count)                                                                               \
  if (count & 16)                                                                                                      \
    x = opaque(x shift 16);                                                                                            \
  if (count & 8)                                                                                                       \
    x = opaque(x shift 8);                                                                                             \
  if (count & 4)                                                                                                       \
    x = opaque(x shift 4);                                                                                             \
  if (count & 2)                                                                                                       \
    x = opaque(x shift 2);                                                                                             \
  if (count & 1)                                                                                                       \
    x = opaque(x shift 1);                                                                                             \
  return x

uint32_t __ashlsi3(uint32_t x, unsigned count) { SHIFT_IN_STAGES(x, <<, count); }
uint32_t __lshrsi3(uint32_t x, unsigned count) { SHIFT_IN_STAGES(x, >>, count); }
int32_t __ashrsi3(int32_t x, unsigned count) { SHIFT_IN_STAGES(x, >>, count); }

/* With no shifter at all, the bits that stay are moved in from the top, one at a time. */
static inline uint32_t take_high_bits(uint32_t result, uint32_t x, unsigned count) {
  for (count &= 31; count < 32; count++, x += x)
    result = opaque(result + result) + ((int32_t)x < 0);
  return result;
}

uint32_t __tram_serial_lshr(uint32_t x, unsigned count) { return take_high_bits(0, x, count); }
int32_t __tram_serial_ashr(int32_t x, unsigned count) { return take_high_bits(-(x < 0), x, count); }

/* Takes as many steps as the operand nearer to zero has bits. */
uint32_t __mulsi3(uint32_t a, uint32_t b) {
  if ((int32_t)b < 0)
    a = -a, b = -b;
  uint32_t size = (int32_t)a < 0 ? -a : a;
  if (size < b)
    a = (int32_t)a < 0 ? -b : b, b = size;
  uint32_t product = 0;
  if (HAS(right_shift)) {
    for (; b; b = opaque(b >> 4))
      for (uint32_t bit = 1; bit < 16; bit += bit, a = opaque(a + a))
        product = b & bit ? opaque(product + a) : product;
    return product;
  }
  for (uint32_t bit = 1; b; bit += bit, a += a) {
    uint32_t set = b & bit;
    product += a & -(set != 0);
    b ^= set;
  }
  return product;
}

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
