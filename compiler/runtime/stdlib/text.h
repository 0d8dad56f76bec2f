/* Reading numbers from bytes or from wide characters. */
#include <stddef.h>
#include <stdint.h>

/* It ends at a null character, or after `limit` characters. */
struct text {
  const void *start;
  int is_wide;
  size_t limit;
};

static inline unsigned character(struct text text, size_t index) {
  if (index >= text.limit)
    return 0;
  return text.is_wide ? ((const wchar_t *)text.start)[index] : ((const unsigned char *)text.start)[index];
}

static inline int is_space(unsigned c) { return c == ' ' || c - '\t' <= '\r' - '\t'; }

/* More than any base, if `c` is neither a digit nor a letter. */
static inline unsigned digit_value(unsigned c) {
  return c - '0' < 10 ? c - '0' : (c | 32) - 'a' < 26 ? (c | 32) - 'a' + 10 : 99;
}

/* Steps over spaces and a sign, and tells whether that was a minus. */
static inline int read_sign(struct text text, size_t *at) {
  while (is_space(character(text, *at)))
    ++*at;
  unsigned c = character(text, *at);
  *at += c == '-' || c == '+';
  return c == '-';
}

/* Reads what `strtod` does, to the bits of a double or a float. Gives its length, which is 0 if there is no number. */
size_t __tram_read_real(struct text, int is_double, uint64_t *bits);
