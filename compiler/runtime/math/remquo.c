/* newlib's loses the signs of some quotients, and of remainders by subnormal numbers. */
#include <math.h>

/* Gives the last three bits of the quotient. Each subtraction is exact, as its operands are within a factor of two. */
double remquo(double x, double y, int *quotient) {
  double divisor = __builtin_fabs(y), rest = fmod(__builtin_fabs(x), 8 * divisor);
  int bits = 0;
  for (int bit = 4; bit; bit >>= 1)
    if (rest >= bit * divisor)
      rest -= bit * divisor, bits += bit;
  if (2 * rest > divisor || (2 * rest == divisor && bits & 1))
    rest -= divisor, bits++;
  *quotient = !signbit(x) == !signbit(y) ? bits : -bits;
  return signbit(x) ? -rest : rest;
}

float remquof(float x, float y, int *quotient) { return remquo(x, y, quotient); }
