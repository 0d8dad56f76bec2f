/* `strtol` and its kin as C23 has them: in base 0 or 2, a number may start with `0b`. The headers choose these. */
#include "text.h"
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <wchar.h>

/* Gives the length of a number with that prefix, or 0 if there is none. `most` is the type's largest value. */
static size_t read_binary(struct text text, int is_signed, uint64_t most, uint64_t *value) {
  size_t at = 0;
  int negative = read_sign(text, &at), overflows = 0;
  if (character(text, at) != '0' || (character(text, at + 1) | 32) != 'b' || character(text, at + 2) - '0' > 1)
    return 0;
  most += is_signed && negative;
  uint64_t magnitude = 0;
  for (at += 2; character(text, at) - '0' < 2; at++) {
    unsigned bit = character(text, at) - '0';
    overflows |= magnitude > (most - bit) >> 1;
    magnitude += magnitude + bit;
  }
  if (overflows)
    errno = ERANGE, magnitude = most, negative &= is_signed;
  *value = negative ? -magnitude : magnitude;
  return at;
}

/* The body of a function that is otherwise like `older`. */
#define OR_BINARY(older, is_signed, most)                                                                              \
  uint64_t value;                                                                                                      \
  struct text whole = {text, sizeof *text > 1, SIZE_MAX};                                                              \
  size_t length = base == 0 || base == 2 ? read_binary(whole, is_signed, most, &value) : 0;                            \
  if (!length)                                                                                                         \
    return older(text, end, base);                                                                                     \
  if (end)                                                                                                             \
    *end = (void *)(text + length);                                                                                    \
  return value

long __tram_c23_strtol(const char *text, char **end, int base) { OR_BINARY(strtol, 1, INT32_MAX); }
unsigned long __tram_c23_strtoul(const char *text, char **end, int base) { OR_BINARY(strtoul, 0, UINT32_MAX); }
int64_t __tram_c23_strtoll(const char *text, char **end, int base) { OR_BINARY(strtoll, 1, INT64_MAX); }
uint64_t __tram_c23_strtoull(const char *text, char **end, int base) { OR_BINARY(strtoull, 0, UINT64_MAX); }
int64_t __tram_c23_strtoimax(const char *text, char **end, int base) { OR_BINARY(strtoll, 1, INT64_MAX); }
uint64_t __tram_c23_strtoumax(const char *text, char **end, int base) { OR_BINARY(strtoull, 0, UINT64_MAX); }

long __tram_c23_wcstol(const wchar_t *text, wchar_t **end, int base) { OR_BINARY(wcstol, 1, INT32_MAX); }
unsigned long __tram_c23_wcstoul(const wchar_t *text, wchar_t **end, int base) { OR_BINARY(wcstoul, 0, UINT32_MAX); }
int64_t __tram_c23_wcstoll(const wchar_t *text, wchar_t **end, int base) { OR_BINARY(wcstoll, 1, INT64_MAX); }
uint64_t __tram_c23_wcstoull(const wchar_t *text, wchar_t **end, int base) { OR_BINARY(wcstoull, 0, UINT64_MAX); }
int64_t __tram_c23_wcstoimax(const wchar_t *text, wchar_t **end, int base) { OR_BINARY(wcstoll, 1, INT64_MAX); }
uint64_t __tram_c23_wcstoumax(const wchar_t *text, wchar_t **end, int base) { OR_BINARY(wcstoull, 0, UINT64_MAX); }
