/* newlib's, and part of what C23 adds. */
#include <newlib/math.h>

#ifndef _TRAM_MATH_H
#define _TRAM_MATH_H

/* newlib's macro divides logarithms, and so misses whole results. */
#undef log2

/* Errors are told by `errno` alone, unless the options say that they need not be. */
#if __ISO_C_VISIBLE >= 1999 && defined __NO_MATH_ERRNO__
#undef math_errhandling
#define math_errhandling 0
#endif

__TRAM_BEGIN_C
#if __GNU_VISIBLE
void sincosl(long double, long double *, long double *);
#endif

#if __TRAM_C23_VISIBLE
#define issignaling(x) __builtin_issignaling(x)
#define issubnormal(x) __builtin_issubnormal(x)
#define iszero(x) __builtin_iszero(x)

double exp10(double);
float exp10f(float);
long double exp10l(long double);
double roundeven(double);
float roundevenf(float);
long double roundevenl(long double);
double nextup(double);
float nextupf(float);
long double nextupl(long double);
double nextdown(double);
float nextdownf(float);
long double nextdownl(long double);
double fmaximum(double, double);
float fmaximumf(float, float);
long double fmaximuml(long double, long double);
double fminimum(double, double);
float fminimumf(float, float);
long double fminimuml(long double, long double);
double fmaximum_num(double, double);
float fmaximum_numf(float, float);
long double fmaximum_numl(long double, long double);
double fminimum_num(double, double);
float fminimum_numf(float, float);
long double fminimum_numl(long double, long double);
#endif
__TRAM_END_C

#endif
