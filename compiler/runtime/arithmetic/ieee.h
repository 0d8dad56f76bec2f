/* IEEE 754 arithmetic on bit patterns. The including file defines `high_product`, and what number.h needs. */
#include "number.h"
#include "reciprocal.h"

static inline bits add(bits a, bits b) {
  if ((a & ~SIGN) < (b & ~SIGN)) {
    bits larger = b;
    b = a, a = larger;
  }
  if ((a & ~SIGN) >= INFINITE)
    return (a & ~SIGN) > INFINITE || (a ^ b) == SIGN ? NOT_A_NUMBER : a;
  if (!(b & ~SIGN))
    return a & ~SIGN ? a : a & b;
  struct number x = unpack(a & ~SIGN), y = unpack(b & ~SIGN);
  bits aligned = shift_sticky(y.significand, x.exponent - y.exponent);
  bits sum = (a ^ b) & SIGN ? x.significand - aligned : x.significand + aligned;
  return sum ? pack(a & SIGN, x.exponent, sum) : 0;
}

/* The product of two significands, by one addition for each bit of the fraction. */
static inline bits serial_product(bits x, bits y) {
  bits product = 0;
  for (y >>= SPARE; y; y >>= 1) {
    product = product >> 1 | (product & 1);
    product += y & 1 ? x : 0;
  }
  return product;
}

static inline bits multiply(bits a, bits b) {
  bits sign = (a ^ b) & SIGN;
  a &= ~SIGN, b &= ~SIGN;
  if (is_special(a) || is_special(b)) {
    if (a > INFINITE || b > INFINITE || ((!a || !b) && (a | b) == INFINITE))
      return NOT_A_NUMBER;
    return a && b ? sign | INFINITE : sign;
  }
  struct number x = unpack(a), y = unpack(b);
  bits product = HAS(multiplier) || !HAS(right_shift) ? high_product(x.significand << 1, y.significand << 1)
                                                      : serial_product(x.significand, y.significand);
  return pack(sign, x.exponent + y.exponent - BIAS, product);
}

/* The quotient of two significands, in digits of up to 11 bits. The rest stays below twice the divisor, so its top is
   at a known place, and one last step makes the quotient exact. */
static inline bits quotient_by_products(bits n, bits d) {
  enum { DIGITS = (FRACTION + 13) / 11, EACH = (FRACTION + 2 + DIGITS) / DIGITS };
  bits rest = n >> SPARE, quotient = 0;
  d >>= SPARE;
  uint32_t inverse = reciprocal((uint32_t)(d >> (FRACTION - 15)) + 1);
  for (int left = DIGITS; left; left--) {
    uint32_t digit = (uint32_t)(rest >> (FRACTION - 14)) * inverse >> (30 - EACH);
    rest = (rest << EACH) - digit * d;
    quotient = (quotient << EACH) + digit;
  }
  if (rest >= d)
    rest -= d, quotient++;
  return quotient << (WIDTH - 2 - DIGITS * EACH) | (rest != 0);
}

static inline bits divide(bits a, bits b) {
  bits sign = (a ^ b) & SIGN;
  a &= ~SIGN, b &= ~SIGN;
  if (is_special(a) || is_special(b))
    return a > INFINITE || b > INFINITE || a == b ? NOT_A_NUMBER : a > b ? sign | INFINITE : sign;
  struct number x = unpack(a), y = unpack(b);
  if (DIVIDES_BY_PRODUCTS)
    return pack(sign, x.exponent - y.exponent + BIAS, quotient_by_products(x.significand, y.significand));
  bits rest = x.significand, quotient = 0;
  /* The bits of the quotient are gathered a word at a time, inverted. */
  enum { WORDS = WIDTH / 32, EACH = (FRACTION + 4) / WORDS };
  for (int words = WORDS; words; words--) {
    uint32_t misses = 0;
    for (int left = EACH; left; left--) {
      bits less = rest - y.significand;
      unsigned missed = (less & SIGN) != 0;
      rest = (missed ? rest : less) << 1;
      misses += misses + missed;
    }
    quotient = quotient << EACH | (misses ^ ((1 << EACH) - 1));
  }
  return pack(sign, x.exponent - y.exponent + BIAS, quotient << (SPARE - 3) | (rest != 0));
}

static inline int unordered(bits a, bits b) { return (a & ~SIGN) > INFINITE || (b & ~SIGN) > INFINITE; }

/* Negative, zero or positive as `a` is less than, equal to or greater than `b`. */
static inline int compare(bits a, bits b, int if_unordered) {
  if (unordered(a, b))
    return if_unordered;
  if (a == b || !((a | b) & ~SIGN))
    return 0;
  return (a < b) ^ ((a | b) >= SIGN) ? -1 : 1;
}

/* Rounds towards zero. C leaves the result open where the type cannot hold it. */
#define TO_INTEGER(type, a)                                                                                            \
  int power = (int)((a & ~SIGN) >> FRACTION) - BIAS;                                                                   \
  if (power < 0 || power >= (int)(8 * sizeof(type)))                                                                   \
    return power < 0 ? 0 : (type)1 << (8 * sizeof(type) - 1);                                                          \
  bits significand = (a & (IMPLICIT - 1)) | IMPLICIT;                                                                  \
  type whole = power < FRACTION ? significand >> (FRACTION - power) : (type)significand << (power - FRACTION);         \
  return a & SIGN ? -whole : whole

static inline uint32_t to_word(bits a) { TO_INTEGER(uint32_t, a); }
static inline uint64_t to_long(bits a) { TO_INTEGER(uint64_t, a); }

static inline bits from_word(int negative, uint32_t magnitude) {
  return magnitude ? pack(negative ? SIGN : 0, BIAS + 30, (bits)magnitude << (WIDTH - 32)) : 0;
}

static inline bits from_long(int negative, uint64_t magnitude) {
  int exponent = BIAS + WIDTH - 2;
  for (; (bits)magnitude != magnitude; exponent += 4)
    magnitude = magnitude >> 4 | ((magnitude & 15) != 0);
  return magnitude ? pack(negative ? SIGN : 0, exponent, magnitude) : 0;
}
