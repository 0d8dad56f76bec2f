/* What clang has built-in functions for, and newlib lacks. */
#define _GNU_SOURCE
#include <math.h>

long double exp10l(long double x) { return exp10(x); }
void sincosl(long double x, long double *sine, long double *cosine) { *sine = sin(x), *cosine = cos(x); }
