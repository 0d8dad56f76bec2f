/* The larger and the smaller of two numbers as C23 has them, and `fdim`, which newlib gets wrong for infinities. */
#include <math.h>

/* -0 counts as less than +0. */
#define IS_LESS(x, y) (x < y || (x == y && signbit(x)))
#define LARGER(x, y) (IS_LESS(x, y) ? y : x)
#define SMALLER(x, y) (IS_LESS(x, y) ? x : y)
#define UNLESS_NAN(choice) return isnan(x) ? x : isnan(y) ? y : choice(x, y)
#define AMONG_NUMBERS(choice) return isnan(x) ? y : isnan(y) ? x : choice(x, y)

double fmaximum(double x, double y) { UNLESS_NAN(LARGER); }
float fmaximumf(float x, float y) { UNLESS_NAN(LARGER); }
long double fmaximuml(long double x, long double y) { return fmaximum(x, y); }

double fminimum(double x, double y) { UNLESS_NAN(SMALLER); }
float fminimumf(float x, float y) { UNLESS_NAN(SMALLER); }
long double fminimuml(long double x, long double y) { return fminimum(x, y); }

double fmaximum_num(double x, double y) { AMONG_NUMBERS(LARGER); }
float fmaximum_numf(float x, float y) { AMONG_NUMBERS(LARGER); }
long double fmaximum_numl(long double x, long double y) { return fmaximum_num(x, y); }

double fminimum_num(double x, double y) { AMONG_NUMBERS(SMALLER); }
float fminimum_numf(float x, float y) { AMONG_NUMBERS(SMALLER); }
long double fminimum_numl(long double x, long double y) { return fminimum_num(x, y); }

double fdim(double x, double y) { return x <= y ? 0 : x - y; }
float fdimf(float x, float y) { return x <= y ? 0 : x - y; }
