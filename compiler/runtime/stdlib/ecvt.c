/* The old ways to the digits of a number. newlib's `gcvt` gives a negative number one digit too few. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static char digits[DBL_MAX_10_EXP + DBL_DECIMAL_DIG + 3];

/* More digits would tell nothing more. */
static int limited(int count) { return count < 0 ? 0 : count > DBL_DECIMAL_DIG ? DBL_DECIMAL_DIG : count; }

/* Takes the point, the exponent and any leading zeros out of what was printed. */
static char *bare_digits(double x, int *point, int *negative) {
  *negative = signbit(x) != 0, *point = 0;
  if (!isfinite(x))
    return digits;
  char *from = digits, *to = digits;
  for (int is_fraction = 0; *from && *from != 'e'; from++)
    if (*from == '.')
      is_fraction = 1;
    else if (*from == '0' && to == digits && x != 0)
      *point -= is_fraction;
    else
      *to++ = *from, *point += !is_fraction;
  *point += *from ? atoi(from + 1) : 0;
  *to = 0;
  return digits;
}

char *ecvt(double x, int count, int *point, int *negative) {
  sprintf(digits, "%.*e", count > 0 ? limited(count) - 1 : 0, fabs(x));
  bare_digits(x, point, negative);
  return count > 0 ? digits : (*digits = 0, digits);
}

char *fcvt(double x, int places, int *point, int *negative) {
  sprintf(digits, "%.*f", limited(places), fabs(x));
  return bare_digits(x, point, negative);
}

char *gcvt(double x, int count, char *to) { return sprintf(to, "%.*g", limited(count), x), to; }

char *ecvtf(float x, int count, int *point, int *negative) { return ecvt(x, count, point, negative); }
char *fcvtf(float x, int places, int *point, int *negative) { return fcvt(x, places, point, negative); }
char *gcvtf(float x, int count, char *to) { return gcvt(x, count, to); }
