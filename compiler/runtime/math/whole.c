/* Whole parts. newlib's `llround` is wrong above 2^52, and its `modf` for a NaN. */
#include <math.h>

long long llround(double x) { return round(x); }

double modf(double x, double *whole) { return *whole = trunc(x), __builtin_copysign(isinf(x) ? 0 : x - *whole, x); }
float modff(float x, float *whole) { return *whole = truncf(x), __builtin_copysignf(isinf(x) ? 0 : x - *whole, x); }

/* There is no other mode of rounding. */
double roundeven(double x) { return rint(x); }
float roundevenf(float x) { return rintf(x); }
long double roundevenl(long double x) { return rint(x); }
