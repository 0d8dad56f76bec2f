/* newlib's `strtof` rounds twice, and its `strtod` misses the overflow of a hexadecimal number. */
#include "text.h"
#include <locale.h>
#include <reent.h>

static uint64_t read_bits(struct text text, void *end, int is_double) {
  uint64_t bits;
  set_end(end, text, __tram_read_real(text, is_double, &bits));
  return bits;
}

#define READ_DOUBLE __builtin_bit_cast(double, read_bits(WHOLE(text), end, 1))
#define READ_FLOAT __builtin_bit_cast(float, (uint32_t)read_bits(WHOLE(text), end, 0))

double strtod(const char *text, char **end) { return READ_DOUBLE; }
float strtof(const char *text, char **end) { return READ_FLOAT; }
double wcstod(const wchar_t *text, wchar_t **end) { return READ_DOUBLE; }
float wcstof(const wchar_t *text, wchar_t **end) { return READ_FLOAT; }

double strtod_l(const char *text, char **end, locale_t locale) { return READ_DOUBLE; }
float strtof_l(const char *text, char **end, locale_t locale) { return READ_FLOAT; }
double wcstod_l(const wchar_t *text, wchar_t **end, locale_t locale) { return READ_DOUBLE; }
float wcstof_l(const wchar_t *text, wchar_t **end, locale_t locale) { return READ_FLOAT; }

/* The names by which newlib calls them. */
double _strtod_r(struct _reent *state, const char *text, char **end) { return READ_DOUBLE; }
double _strtod_l(struct _reent *state, const char *text, char **end, locale_t locale) { return READ_DOUBLE; }
