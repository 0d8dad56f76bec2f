/* The complex square root and inverse functions. newlib's are on the wrong side of their branch cuts, and not numbers
   on parts of the real axis. These take each result from the parts of square roots, as Kahan proposed, so the sign of
   a zero picks the side. */
#include <complex.h>
#include <math.h>

#define RE(z) (__real__(z))
#define IM(z) (__imag__(z))

/* From here on, 1 is nothing beside the square of a number. */
#define LARGE 0x1p60

double complex csqrt(double complex z) {
  double x = RE(z), y = IM(z);
  if (isinf(y))
    return CMPLX(INFINITY, y);
  if (isinf(x))
    return x > 0 ? CMPLX(x, 0 * y) : CMPLX(fabs(0 * y), copysign(x, y));
  if (x == 0 && y == 0)
    return CMPLX(0, y);
  double scale = fabs(x) > LARGE || fabs(y) > LARGE ? 0x1p-32 : 0x1p32;
  double a = fabs(x) * scale * scale, b = y * scale * scale;
  double larger = sqrt((a + hypot(a, b)) / 2) / scale, smaller = fabs(y) / (2 * larger);
  return x < 0 ? CMPLX(smaller, copysign(larger, y)) : CMPLX(larger, copysign(smaller, y));
}

static int is_large(double complex z) { return fabs(RE(z)) > LARGE || fabs(IM(z)) > LARGE; }

/* The logarithm of twice the magnitude. */
static double log_of_twice(double complex z) { return log(hypot(RE(z) / 2, IM(z) / 2)) + 2 * M_LN2; }

/* The inverse sine and cosine differ only in the sign of their imaginary part. */
static double complex inverse(double complex z, int is_cosine) {
  double x = RE(z), y = IM(z), angle, height;
  if (is_large(z)) {
    angle = is_cosine ? atan2(fabs(y), x) : atan2(x, fabs(y));
    height = copysign(log_of_twice(z), y);
  } else {
    double complex below = csqrt(CMPLX(1 - x, -y)), above = csqrt(CMPLX(1 + x, y));
    angle = is_cosine ? 2 * atan2(RE(below), RE(above)) : atan2(x, RE(below) * RE(above) - IM(below) * IM(above));
    height = asinh(RE(below) * IM(above) - IM(below) * RE(above));
  }
  return CMPLX(angle, is_cosine ? -height : height);
}

static double complex swapped(double complex z) { return CMPLX(IM(z), RE(z)); }

double complex casin(double complex z) { return inverse(z, 0); }
double complex cacos(double complex z) { return inverse(z, 1); }
double complex casinh(double complex z) { return swapped(casin(swapped(z))); }

double complex cacosh(double complex z) {
  double complex angle = cacos(z);
  return CMPLX(fabs(IM(angle)), copysign(RE(angle), IM(z)));
}

double complex catanh(double complex z) {
  double x = fabs(RE(z)), y = IM(z), real, imaginary;
  if (is_large(z)) {
    double size = hypot(x, y);
    real = isinf(size) ? 0 : x / size / size;
    imaginary = isnan(y) ? y : copysign(M_PI_2, y);
  } else {
    real = x == 1 ? (log(hypot(2, y)) - log(fabs(y))) / 2 : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    imaginary = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
  }
  return CMPLX(copysign(real, RE(z)), imaginary);
}

double complex catan(double complex z) { return swapped(catanh(swapped(z))); }

float complex csqrtf(float complex z) { return csqrt(z); }
float complex casinf(float complex z) { return casin(z); }
float complex cacosf(float complex z) { return cacos(z); }
float complex catanf(float complex z) { return catan(z); }
float complex casinhf(float complex z) { return casinh(z); }
float complex cacoshf(float complex z) { return cacosh(z); }
float complex catanhf(float complex z) { return catanh(z); }

long double complex csqrtl(long double complex z) { return csqrt(z); }
long double complex casinl(long double complex z) { return casin(z); }
long double complex cacosl(long double complex z) { return cacos(z); }
long double complex catanl(long double complex z) { return catan(z); }
long double complex casinhl(long double complex z) { return casinh(z); }
long double complex cacoshl(long double complex z) { return cacosh(z); }
long double complex catanhl(long double complex z) { return catanh(z); }
