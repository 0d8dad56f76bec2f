/* newlib's `fma` rounds twice. */
#include <stdint.h>

typedef double real;
typedef uint64_t bits;
#define FRACTION 52
#include "fused.h"

double fma(double a, double b, double c) { return fused(a, b, c); }
