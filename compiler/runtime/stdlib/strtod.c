/* newlib's `strtof` rounds twice, and its `strtod` misses the overflow of a hexadecimal number. */
#include "text.h"
#include <locale.h>
#include <reent.h>

static uint64_t read_bits(const void *text, int is_wide, void *end, int is_double) {
  uint64_t bits;
  size_t length = __tram_read_real((struct text){text, is_wide, SIZE_MAX}, is_double, &bits);
  if (end)
    *(const char **)end = (const char *)text + (is_wide ? length * sizeof(wchar_t) : length);
  return bits;
}

#define READ_DOUBLE(is_wide) __builtin_bit_cast(double, read_bits(text, is_wide, end, 1))
#define READ_FLOAT(is_wide) __builtin_bit_cast(float, (uint32_t)read_bits(text, is_wide, end, 0))

double strtod(const char *text, char **end) { return READ_DOUBLE(0); }
float strtof(const char *text, char **end) { return READ_FLOAT(0); }
double wcstod(const wchar_t *text, wchar_t **end) { return READ_DOUBLE(1); }
float wcstof(const wchar_t *text, wchar_t **end) { return READ_FLOAT(1); }

double strtod_l(const char *text, char **end, locale_t locale) { return READ_DOUBLE(0); }
float strtof_l(const char *text, char **end, locale_t locale) { return READ_FLOAT(0); }
double wcstod_l(const wchar_t *text, wchar_t **end, locale_t locale) { return READ_DOUBLE(1); }
float wcstof_l(const wchar_t *text, wchar_t **end, locale_t locale) { return READ_FLOAT(1); }

/* The names by which newlib calls them. */
double _strtod_r(struct _reent *state, const char *text, char **end) { return READ_DOUBLE(0); }
double _strtod_l(struct _reent *state, const char *text, char **end, locale_t locale) { return READ_DOUBLE(0); }
