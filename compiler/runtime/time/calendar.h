#include <stdint.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

static inline int64_t floor_quotient(int64_t n, int d) { return n / d - (n % d < 0); }

/* The days from 1970 to the start of a month. January is 0, and a month may lie outside its year. */
static inline int64_t days_before(int64_t year, int month) {
  /* Years are counted from March, so that a leap day ends one. */
  int64_t months = 12 * year + month - 2;
  year = floor_quotient(months, 12);
  int64_t leap_days = floor_quotient(year, 4) - floor_quotient(year, 100) + floor_quotient(year, 400);
  enum { DAYS_BEFORE_1970 = 719468 };
  return 365 * year + leap_days + (153 * (int)(months - 12 * year) + 2) / 5 - DAYS_BEFORE_1970;
}
