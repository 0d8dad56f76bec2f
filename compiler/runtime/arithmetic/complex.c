/* Products and quotients of complex numbers, and whole powers: the routines that clang and LLVM call for them. */

#define COMPLEX __builtin_complex

/* The direction of a number with an infinite part; any other loses its NaNs. */
static double direction(double part, double other) {
  if (__builtin_isinf(part) || __builtin_isinf(other))
    return __builtin_copysign(__builtin_isinf(part) ? 1 : 0, part);
  return part == part ? part : 0;
}

static int is_infinite(double real, double imaginary) { return __builtin_isinf(real) || __builtin_isinf(imaginary); }

_Complex double __muldc3(double a, double b, double c, double d) {
  double real = a * c - b * d, imaginary = a * d + b * c;
  if (real == real || imaginary == imaginary || !(is_infinite(a, b) || is_infinite(c, d)))
    return COMPLEX(real, imaginary);
  double p = direction(a, b), q = direction(b, a), r = direction(c, d), s = direction(d, c);
  return COMPLEX(__builtin_inf() * (p * r - q * s), __builtin_inf() * (p * s + q * r));
}

/* Smith's method, which divides by the larger part first and so avoids most overflow. */
_Complex double __divdc3(double a, double b, double c, double d) {
  if (c == 0 && d == 0)
    return COMPLEX(a / c, b / c);
  if (is_infinite(c, d) && __builtin_isfinite(a) && __builtin_isfinite(b)) {
    double r = direction(c, d), s = direction(d, c);
    return COMPLEX(0 * (a * r + b * s), 0 * (b * r - a * s));
  }
  if (is_infinite(a, b) && __builtin_isfinite(c) && __builtin_isfinite(d)) {
    double p = direction(a, b), q = direction(b, a);
    return COMPLEX(__builtin_inf() * (p * c + q * d), __builtin_inf() * (q * c - p * d));
  }
  if (__builtin_fabs(c) < __builtin_fabs(d)) {
    double ratio = c / d, scale = c * ratio + d;
    return COMPLEX((a * ratio + b) / scale, (b * ratio - a) / scale);
  }
  double ratio = d / c, scale = d * ratio + c;
  return COMPLEX((b * ratio + a) / scale, (b - a * ratio) / scale);
}

_Complex float __mulsc3(float a, float b, float c, float d) { return __muldc3(a, b, c, d); }
_Complex float __divsc3(float a, float b, float c, float d) { return __divdc3(a, b, c, d); }

#ifdef __TCE64__
_Complex _Float16 __mulhc3(_Float16 a, _Float16 b, _Float16 c, _Float16 d) { return __muldc3(a, b, c, d); }
_Complex _Float16 __divhc3(_Float16 a, _Float16 b, _Float16 c, _Float16 d) { return __divdc3(a, b, c, d); }
#endif

double __powidf2(double base, int exponent) {
  double power = 1;
  for (unsigned rest = exponent < 0 ? -(unsigned)exponent : exponent; rest; rest >>= 1, base *= base)
    if (rest & 1)
      power *= base;
  return exponent < 0 ? 1 / power : power;
}

float __powisf2(float base, int exponent) { return __powidf2(base, exponent); }
