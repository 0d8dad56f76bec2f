/* What LLVM does not spell out of 64-bit arithmetic, and what a 64-bit machine may lack. */
#include "machine.h"
#include <stdint.h>

typedef uint64_t word;
#include "divide.h"

static inline uint64_t join(uint32_t high, uint32_t low) { return (uint64_t)high << 32 | low; }

#ifdef __TCE64__
typedef int64_t signed_word;
#include "steps.h"

/* Without such an operation, a quotient of `int` is one of words. */
#define DIVIDES_INT HAS(narrow_divider)

uint64_t __ashldi3(uint64_t x, unsigned count) { SHIFT_IN_STAGES(x, <<, count); }
uint64_t __lshrdi3(uint64_t x, unsigned count) { SHIFT_IN_STAGES(x, >>, count); }
int64_t __ashrdi3(int64_t x, unsigned count) { SHIFT_IN_STAGES(x, >>, count); }

uint64_t __tram_serial_lshr(uint64_t x, unsigned count) { return take_high_bits(0, x, count); }
int64_t __tram_serial_ashr(int64_t x, unsigned count) { return take_high_bits(-(x < 0), x, count); }

/* The optimiser would widen a product that it could see. */
static inline uint64_t narrow_product(uint32_t a, uint32_t b) { return opaque(opaque(a) * opaque(b)); }

uint64_t __muldi3(uint64_t a, uint64_t b) {
  if (!HAS(narrow_multiplier) || !HAS(shifter))
    return multiply(a, b);
  uint32_t a0 = (uint16_t)a, a1 = (uint16_t)(a >> 16), b0 = (uint16_t)b, b1 = (uint16_t)(b >> 16);
  uint64_t high = narrow_product(a >> 32, b) + narrow_product(a, b >> 32) + narrow_product(a1, b1);
  return (high << 32) + ((narrow_product(a1, b0) + narrow_product(a0, b1)) << 16) + narrow_product(a0, b0);
}
#else
#define DIVIDES_INT 1

uint64_t __ashldi3(uint64_t x, unsigned count) {
  uint32_t high = x >> 32, low = x;
  if (count & 32)
    return join(low << (count & 31), 0);
  return count ? join(high << count | low >> (32 - count), low << count) : x;
}

uint64_t __lshrdi3(uint64_t x, unsigned count) {
  uint32_t high = x >> 32, low = x;
  if (count & 32)
    return high >> (count & 31);
  return count ? join(high >> count, low >> count | high << (32 - count)) : x;
}

int64_t __ashrdi3(int64_t x, unsigned count) {
  uint64_t sign = -(uint64_t)(x < 0);
  return __lshrdi3(x ^ sign, count) ^ sign;
}

uint64_t __muldi3(uint64_t a, uint64_t b) {
  uint32_t cross = (uint32_t)(a >> 32) * (uint32_t)b + (uint32_t)a * (uint32_t)(b >> 32);
  uint64_t product = join(cross, 0), term = (uint32_t)a;
  for (uint32_t rest = b, bit = 1; rest; bit += bit, term += term)
    if (rest & bit)
      product += term, rest ^= bit;
  return product;
}
#endif

__attribute__((noinline)) static word part(word n, word d, int wants_remainder) {
  if (DIVIDES_INT && !((n | d) >> 32))
    return wants_remainder ? (uint32_t)n % (uint32_t)d : (uint32_t)n / (uint32_t)d;
  struct division both = divide(n, d);
  return wants_remainder ? both.remainder : both.quotient;
}

static inline word size(int64_t x) { return with_sign(x, x < 0); }

uint64_t __udivdi3(uint64_t n, uint64_t d) { return part(n, d, 0); }
uint64_t __umoddi3(uint64_t n, uint64_t d) { return part(n, d, 1); }
int64_t __divdi3(int64_t n, int64_t d) { return with_sign(part(size(n), size(d), 0), (n ^ d) < 0); }
int64_t __moddi3(int64_t n, int64_t d) { return with_sign(part(size(n), size(d), 1), n < 0); }
