/* Multiplication, division and shifts of words, for machines that lack the operations. */
#include "opaque.h"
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
  for (uint32_t bit = 1; b; bit += bit, a += a) {
    uint32_t set = b & bit;
    product += a & -(set != 0);
    b ^= set;
  }
  return product;
}

static inline word size(int32_t x) { return with_sign(x, x < 0); }

uint32_t __udivsi3(uint32_t n, uint32_t d) { return divide(n, d).quotient; }
uint32_t __umodsi3(uint32_t n, uint32_t d) { return divide(n, d).remainder; }
int32_t __divsi3(int32_t n, int32_t d) { return with_sign(divide(size(n), size(d)).quotient, (n ^ d) < 0); }
int32_t __modsi3(int32_t n, int32_t d) { return with_sign(divide(size(n), size(d)).remainder, n < 0); }
