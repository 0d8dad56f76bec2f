/* newlib's, and what C11 adds. */
#include <newlib/complex.h>
#include <sys/features.h>

#ifndef _TRAM_COMPLEX_H
#define _TRAM_COMPLEX_H

#if __ISO_C_VISIBLE >= 2011 || __MISC_VISIBLE
#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))
#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))
#define CMPLXL(x, y) __builtin_complex((long double)(x), (long double)(y))
#endif

#endif
