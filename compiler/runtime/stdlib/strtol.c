/* Text to integers. newlib's functions miss the 0 of a `0x` without digits, and know nothing of C23's `0b`. */
#include "text.h"
#include <errno.h>
#include <locale.h>
#include <reent.h>

/* Defines a reader for an unsigned type and its signed kin. */
#define READER(name, word)                                                                                             \
  static word name(struct text text, void *end, unsigned base, int is_signed, enum edition edition) {                  \
    size_t at = 0, length = 0;                                                                                         \
    int negative = read_sign(text, &at), overflows = 0;                                                                \
    word magnitude = 0, most = is_signed ? ((word)-1 >> 1) + negative : -1;                                            \
    if (base == 1 || base > 36)                                                                                        \
      return errno = EINVAL, set_end(end, text, 0), 0;                                                                 \
    base = read_base(text, &at, base, edition);                                                                        \
    for (unsigned digit; (digit = digit_value(character(text, at))) < base; length = ++at) {                           \
      overflows |= __builtin_mul_overflow(magnitude, base, &magnitude);                                                \
      overflows |= __builtin_add_overflow(magnitude, digit, &magnitude);                                               \
    }                                                                                                                  \
    set_end(end, text, length);                                                                                        \
    if (overflows || magnitude > most)                                                                                 \
      return errno = ERANGE, most;                                                                                     \
    return negative ? -magnitude : magnitude;                                                                          \
  }

READER(read_word, unsigned long)
READER(read_long, uint64_t)

#define READ(reader, is_signed, edition) reader(WHOLE(text), end, base, is_signed, edition)
#define WORD(is_signed) READ(read_word, is_signed, BEFORE_C23)
#define LONG(is_signed) READ(read_long, is_signed, BEFORE_C23)
#define C23_WORD(is_signed) READ(read_word, is_signed, SINCE_C23)
#define C23_LONG(is_signed) READ(read_long, is_signed, SINCE_C23)

enum { UNSIGNED, SIGNED };

long strtol(const char *text, char **end, int base) { return WORD(SIGNED); }
unsigned long strtoul(const char *text, char **end, int base) { return WORD(UNSIGNED); }
long long strtoll(const char *text, char **end, int base) { return LONG(SIGNED); }
unsigned long long strtoull(const char *text, char **end, int base) { return LONG(UNSIGNED); }
int64_t strtoimax(const char *text, char **end, int base) { return LONG(SIGNED); }
uint64_t strtoumax(const char *text, char **end, int base) { return LONG(UNSIGNED); }

long wcstol(const wchar_t *text, wchar_t **end, int base) { return WORD(SIGNED); }
unsigned long wcstoul(const wchar_t *text, wchar_t **end, int base) { return WORD(UNSIGNED); }
long long wcstoll(const wchar_t *text, wchar_t **end, int base) { return LONG(SIGNED); }
unsigned long long wcstoull(const wchar_t *text, wchar_t **end, int base) { return LONG(UNSIGNED); }
int64_t wcstoimax(const wchar_t *text, wchar_t **end, int base) { return LONG(SIGNED); }
uint64_t wcstoumax(const wchar_t *text, wchar_t **end, int base) { return LONG(UNSIGNED); }

/* In C23, the headers choose these. */
long __tram_c23_strtol(const char *text, char **end, int base) { return C23_WORD(SIGNED); }
unsigned long __tram_c23_strtoul(const char *text, char **end, int base) { return C23_WORD(UNSIGNED); }
long long __tram_c23_strtoll(const char *text, char **end, int base) { return C23_LONG(SIGNED); }
unsigned long long __tram_c23_strtoull(const char *text, char **end, int base) { return C23_LONG(UNSIGNED); }
int64_t __tram_c23_strtoimax(const char *text, char **end, int base) { return C23_LONG(SIGNED); }
uint64_t __tram_c23_strtoumax(const char *text, char **end, int base) { return C23_LONG(UNSIGNED); }

long __tram_c23_wcstol(const wchar_t *text, wchar_t **end, int base) { return C23_WORD(SIGNED); }
unsigned long __tram_c23_wcstoul(const wchar_t *text, wchar_t **end, int base) { return C23_WORD(UNSIGNED); }
long long __tram_c23_wcstoll(const wchar_t *text, wchar_t **end, int base) { return C23_LONG(SIGNED); }
unsigned long long __tram_c23_wcstoull(const wchar_t *text, wchar_t **end, int base) { return C23_LONG(UNSIGNED); }
int64_t __tram_c23_wcstoimax(const wchar_t *text, wchar_t **end, int base) { return C23_LONG(SIGNED); }
uint64_t __tram_c23_wcstoumax(const wchar_t *text, wchar_t **end, int base) { return C23_LONG(UNSIGNED); }

/* There is one locale and one thread. */
long strtol_l(const char *text, char **end, int base, locale_t locale) { return WORD(SIGNED); }
unsigned long strtoul_l(const char *text, char **end, int base, locale_t locale) { return WORD(UNSIGNED); }
long long strtoll_l(const char *text, char **end, int base, locale_t locale) { return LONG(SIGNED); }
unsigned long long strtoull_l(const char *text, char **end, int base, locale_t locale) { return LONG(UNSIGNED); }
int64_t strtoimax_l(const char *text, char **end, int base, locale_t locale) { return LONG(SIGNED); }
uint64_t strtoumax_l(const char *text, char **end, int base, locale_t locale) { return LONG(UNSIGNED); }

long wcstol_l(const wchar_t *text, wchar_t **end, int base, locale_t locale) { return WORD(SIGNED); }
unsigned long wcstoul_l(const wchar_t *text, wchar_t **end, int base, locale_t locale) { return WORD(UNSIGNED); }
long long wcstoll_l(const wchar_t *text, wchar_t **end, int base, locale_t locale) { return LONG(SIGNED); }
unsigned long long wcstoull_l(const wchar_t *text, wchar_t **end, int base, locale_t locale) { return LONG(UNSIGNED); }
int64_t wcstoimax_l(const wchar_t *text, wchar_t **end, int base, locale_t locale) { return LONG(SIGNED); }
uint64_t wcstoumax_l(const wchar_t *text, wchar_t **end, int base, locale_t locale) { return LONG(UNSIGNED); }

long _strtol_r(struct _reent *state, const char *text, char **end, int base) { return WORD(SIGNED); }
unsigned long _strtoul_r(struct _reent *state, const char *text, char **end, int base) { return WORD(UNSIGNED); }
long long _strtoll_r(struct _reent *state, const char *text, char **end, int base) { return LONG(SIGNED); }
unsigned long long _strtoull_r(struct _reent *state, const char *text, char **end, int base) { return LONG(UNSIGNED); }
