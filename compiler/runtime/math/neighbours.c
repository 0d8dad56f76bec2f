/* The next number in a direction. newlib gives the wrong zero for two zeros. */
#include <math.h>
#include <stdint.h>

/* Magnitudes are in the order of their bits. */
#define STEP(real, bits)                                                                                               \
  if (isnan(x) || isnan(y) || x == y)                                                                                  \
    return isnan(x) ? x : y;                                                                                           \
  if (x == 0)                                                                                                          \
    return __builtin_bit_cast(real, (bits)(y < 0) << (8 * sizeof(bits) - 1) | 1);                                      \
  return __builtin_bit_cast(real, __builtin_bit_cast(bits, x) + ((x < y) == (x > 0) ? 1 : -1))

double nextafter(double x, double y) { STEP(double, uint64_t); }
float nextafterf(float x, float y) { STEP(float, uint32_t); }
double nexttoward(double x, long double y) { return nextafter(x, y); }
float nexttowardf(float x, long double y) { STEP(float, uint32_t); }

double nextup(double x) { return nextafter(x, INFINITY); }
float nextupf(float x) { return nextafterf(x, INFINITY); }
long double nextupl(long double x) { return nextup(x); }

double nextdown(double x) { return nextafter(x, -INFINITY); }
float nextdownf(float x) { return nextafterf(x, -INFINITY); }
long double nextdownl(long double x) { return nextdown(x); }
