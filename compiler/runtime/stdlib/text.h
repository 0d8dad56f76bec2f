/* Reading numbers from bytes or from wide characters. */
#include <stddef.h>
#include <stdint.h>

/* It ends at a null character, or after `limit` characters. */
struct text {
  const void *start;
  int is_wide;
  size_t limit;
};

#define WHOLE(string) ((struct text){string, sizeof *(string) > 1, SIZE_MAX})

static inline unsigned character(struct text text, size_t index) {
  if (index >= text.limit)
    return 0;
  return text.is_wide ? ((const wchar_t *)text.start)[index] : ((const unsigned char *)text.start)[index];
}

/* `end` is null, or points to a pointer of the text's type. */
static inline void set_end(void *end, struct text text, size_t length) {
  if (end)
    *(const char **)end = (const char *)text.start + (text.is_wide ? length * sizeof(wchar_t) : length);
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

/* Since C23, `0b11` is 3. */
enum edition { BEFORE_C23, SINCE_C23 };

/* Steps over a `0x` or `0b` that suits the base and has a digit after it. Gives the base, which the text decides if
   that was 0. */
static inline unsigned read_base(struct text text, size_t *at, unsigned base, enum edition edition) {
  if (character(text, *at) != '0')
    return base ? base : 10;
  unsigned letter = character(text, *at + 1) | 32;
  unsigned marked = letter == 'x' ? 16 : letter == 'b' && edition == SINCE_C23 ? 2 : 0;
  if (marked && (!base || base == marked) && digit_value(character(text, *at + 2)) < marked)
    return *at += 2, marked;
  return base ? base : 8;
}

/* Reads what `strtod` does, to the bits of a double or a float. Gives its length, which is 0 if there is no number. */
size_t __tram_read_real(struct text, int is_double, uint64_t *bits);
