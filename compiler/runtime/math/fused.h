/* `a * b + c`, rounded once. The including file defines the floating type `real`, and what number.h needs. */
#include "../arithmetic/number.h"

/* It holds a product of significands exactly, with room for a carry. */
typedef unsigned _BitInt(16 * sizeof(bits)) wide;

union view {
  real value;
  bits pattern;
};

static inline wide align(wide x, int count) {
  if (count >= 2 * WIDTH)
    return 1;
  for (; count >= 8; count -= 8)
    x = x >> 8 | ((x & 255) != 0);
  for (; count > 0; count--)
    x = x >> 1 | (x & 1);
  return x;
}

static inline real fused(real first, real second, real addend) {
  bits a = (union view){first}.pattern, b = (union view){second}.pattern, c = (union view){addend}.pattern;
  bits sign = (a ^ b) & SIGN, addend_sign = c & SIGN;
  a &= ~SIGN, b &= ~SIGN, c &= ~SIGN;
  if (is_special(a) || is_special(b))
    return first * second + addend;
  if (is_special(c))
    return c ? addend : first * second;

  struct number x = unpack(a), y = unpack(b), z = unpack(c);
  int exponent = x.exponent + y.exponent - BIAS + 1;
  wide sum = align((wide)x.significand * (y.significand << 1), z.exponent - exponent);
  wide term = align((wide)z.significand << WIDTH, exponent - z.exponent);
  exponent = z.exponent > exponent ? z.exponent : exponent;
  if (sign == addend_sign)
    sum += term;
  else if (sum > term)
    sum -= term;
  else
    sum = term - sum, sign = addend_sign;
  if (!sum)
    return 0;
  for (; (bits)(sum >> WIDTH) < TOP; exponent--)
    sum += sum;
  return (union view){.pattern = pack(sign, exponent, (bits)(sum >> WIDTH) | ((bits)sum != 0))}.value;
}
