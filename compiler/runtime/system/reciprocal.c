/* The multipliers with which a compilette divides. A divisor of 0 gives any. */
#include <compilette.h>

/* The least power of two that is not below the number has this exponent. */
static unsigned exponent_above(unsigned number) { return 32 - __builtin_clzg(number - 1, 32); }

/* 2^power / divisor, rounded up, is exact for all numbers of `bits` bits if its error is small enough. */
static struct __tram_reciprocal short_form(unsigned divisor, unsigned power, unsigned bits) {
  unsigned multiplier = (1ull << power) / divisor + 1;
  return (struct __tram_reciprocal){multiplier, power - 32, multiplier * divisor <= 1u << (power - bits)};
}

/* A short form is asked for only with a positive divisor that is no power of two. */
struct __tram_reciprocal __tram_signed_reciprocal(int divisor, int may_be_short) {
  unsigned size = divisor < 0 ? -(unsigned)divisor : divisor;
  if (size < 2)
    return (struct __tram_reciprocal){1, 0, 0};
  unsigned exponent = exponent_above(size);
  if (may_be_short) {
    struct __tram_reciprocal found = short_form(size, 30 + exponent, 31);
    if (found.is_short)
      return found;
  }
  return (struct __tram_reciprocal){(1ull << (31 + exponent)) / size + 1, exponent - 1, 0};
}

struct __tram_reciprocal __tram_unsigned_reciprocal(unsigned divisor, int may_be_short) {
  if (divisor < 2)
    return (struct __tram_reciprocal){1, 0, 0};
  unsigned exponent = exponent_above(divisor);
  if (may_be_short) {
    struct __tram_reciprocal found = short_form(divisor, 31 + exponent, 32);
    if (found.is_short)
      return found;
  }
  unsigned excess = (1ull << exponent) - divisor;
  return (struct __tram_reciprocal){((unsigned long long)excess << 32) / divisor + 1, exponent - 1, 0};
}
