/* The functions of math.h as a program gets them if it can read `errno`. Each calls the plain function of its name,
   and tells an error from the result. This file is linked whole, and its names are not in the library's index. */
#define _GNU_SOURCE
#include <errno.h>
#include <math.h>

/* A call by this name reaches the library's plain function, as the calls that LLVM makes by itself do. */
#define PLAIN(name) __tram_plain_##name

/* Whether the exact result is never zero, if the first argument is not. */
enum { HAS_ZEROS, NEVER_ZERO };

/* A NaN from numbers is a domain error. An infinity from finite numbers is a pole or an overflow. */
#define CHECK(result, zeros, x, y, z)                                                                                  \
  if (isnan(result) && !isnan(x) && !isnan(y) && !isnan(z))                                                            \
    errno = EDOM;                                                                                                      \
  else if ((isinf(result) || (zeros == NEVER_ZERO && result == 0 && x != 0)) && isfinite(x) && isfinite(y) &&          \
           isfinite(z))                                                                                                \
    errno = ERANGE;                                                                                                    \
  return result

#define CHECKED(real, name, parameters, arguments, zeros, x, y, z)                                                     \
  real PLAIN(name) parameters;                                                                                         \
  real name parameters {                                                                                               \
    real result = PLAIN(name) arguments;                                                                               \
    CHECK(result, zeros, x, y, z);                                                                                     \
  }

#define UNARY(real, name, zeros) CHECKED(real, name, (real x), (x), zeros, x, x, x)
#define BINARY(real, name, zeros) CHECKED(real, name, (real x, real y), (x, y), zeros, x, y, y)
#define TERNARY(real, name, zeros) CHECKED(real, name, (real x, real y, real z), (x, y, z), zeros, x, y, z)
#define WITH_QUOTIENT(real, name, zeros) CHECKED(real, name, (real x, real y, int *n), (x, y, n), zeros, x, y, y)
#define WITH_POWER(real, name, zeros) CHECKED(real, name, (real x, int n), (x, n), zeros, x, x, x)
#define WITH_ORDER(real, name, zeros) CHECKED(real, name, (int n, real x), (n, x), zeros, x, x, x)
/* `y` gives only a direction, and may be infinite. */
#define TOWARD(real, name, other) CHECKED(real, name, (real x, other y), (x, y), NEVER_ZERO, x, (isnan(y) ? y : 0), x)

/* The functions for `long double`, `ldexp`, `scalbln`, `exp10` and `sincos` call these. */
#define BOTH(form, name, zeros) form(double, name, zeros) form(float, name##f, zeros)

BOTH(UNARY, acos, HAS_ZEROS)
BOTH(UNARY, acosh, HAS_ZEROS)
BOTH(UNARY, asin, HAS_ZEROS)
BOTH(UNARY, atanh, HAS_ZEROS)
BOTH(UNARY, cos, HAS_ZEROS)
BOTH(UNARY, cosh, HAS_ZEROS)
BOTH(UNARY, exp, NEVER_ZERO)
BOTH(UNARY, exp2, NEVER_ZERO)
BOTH(UNARY, expm1, HAS_ZEROS)
BOTH(UNARY, log, HAS_ZEROS)
BOTH(UNARY, log10, HAS_ZEROS)
BOTH(UNARY, log1p, HAS_ZEROS)
BOTH(UNARY, log2, HAS_ZEROS)
BOTH(UNARY, logb, HAS_ZEROS)
BOTH(UNARY, sin, HAS_ZEROS)
BOTH(UNARY, sinh, HAS_ZEROS)
BOTH(UNARY, tan, HAS_ZEROS)
BOTH(UNARY, tgamma, NEVER_ZERO)
BOTH(UNARY, y0, HAS_ZEROS)
BOTH(UNARY, y1, HAS_ZEROS)
BOTH(BINARY, fdim, HAS_ZEROS)
BOTH(BINARY, fmod, HAS_ZEROS)
BOTH(BINARY, hypot, HAS_ZEROS)
BOTH(BINARY, pow, NEVER_ZERO)
BOTH(BINARY, remainder, HAS_ZEROS)
BOTH(TERNARY, fma, HAS_ZEROS)
BOTH(WITH_QUOTIENT, remquo, HAS_ZEROS)
BOTH(WITH_POWER, scalbn, NEVER_ZERO)
BOTH(WITH_ORDER, yn, HAS_ZEROS)
TOWARD(double, nextafter, double)
TOWARD(float, nextafterf, float)
TOWARD(float, nexttowardf, long double)

/* A machine may have an operation for the root. */
double sqrt(double x) { return x < 0 ? (errno = EDOM, NAN) : __builtin_sqrt(x); }
float sqrtf(float x) { return x < 0 ? (errno = EDOM, NAN) : __builtin_sqrtf(x); }

/* The plain `lgamma` would have a `signgam` of its own. */
CHECKED(double, lgamma_r, (double x, int *sign), (x, sign), HAS_ZEROS, x, x, x)
CHECKED(float, lgammaf_r, (float x, int *sign), (x, sign), HAS_ZEROS, x, x, x)
double lgamma(double x) { return lgamma_r(x, &signgam); }
float lgammaf(float x) { return lgammaf_r(x, &signgam); }

int PLAIN(ilogb)(double), PLAIN(ilogbf)(float);
int ilogb(double x) { return errno = x == 0 || !isfinite(x) ? EDOM : errno, PLAIN(ilogb)(x); }
int ilogbf(float x) { return errno = x == 0 || !isfinite(x) ? EDOM : errno, PLAIN(ilogbf)(x); }
