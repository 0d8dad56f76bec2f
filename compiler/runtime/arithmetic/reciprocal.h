/* For dividing by multiplication, many bits at a time. Every estimate is too low, so no remainder is ever negative. */
#include "machine.h"
#include <stdint.h>

#define DIVIDES_BY_PRODUCTS (HAS(multiplier) && HAS(shifter))

/* 2^31 / d for d above 2^15 and up to 2^16. It is never too high, and too low by less than 3 parts in 2^15. */
static inline uint32_t reciprocal(uint32_t d) {
  /* A straight line is within 9%, and each of Newton's steps squares the error. */
  uint32_t x = 95493 - d;
  for (int step = 0; step < 3; step++)
    x = x * (-(d * x) >> 16) >> 15;
  return x;
}
