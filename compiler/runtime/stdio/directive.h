/* What `sscanf` and `fscanf` share: their directives, and reading numbers. See format.h. `unit` is unsigned. */
#include "../stdlib/text.h"
#include "format.h"
#include <stdlib.h>

/* One conversion. */
struct directive {
  int conversion, size, allocates;
  size_t width;
  /* Null if the result is not wanted. */
  void *to;
  /* What stands between the brackets of a `[`. */
  const unit *set, *set_end;
};

/* Steps over what follows a `%`, and gives 0 if that is malformed. */
static int read_directive(struct directive *directive, const unit **format, va_list first, va_list *next) {
  int position = read_position(format), is_wanted = 1;
  for (; **format == '*' || (USES('\'') && **format == '\'') || (USES('I') && **format == 'I'); ++*format)
    is_wanted &= **format != '*';
  directive->width = read_number(format);
  directive->allocates = USES('m') && **format == 'm';
  *format += directive->allocates;
  directive->size = read_size(format);
  int conversion = *(*format)++;
  if (IS('C') || IS('S'))
    conversion |= 32, directive->size = LONG;
  directive->conversion = conversion;
  if (!directive->width)
    directive->width = conversion == 'c' ? 1 : SIZE_MAX;
  if (IS('[')) {
    const unit *end = directive->set = *format;
    end += *end == '^';
    for (end += *end == ']'; *end != ']'; end++)
      if (!*end)
        return 0;
    directive->set_end = end, *format = end + 1;
  }
  if (position)
    for (va_copy(*next, first); position > 1; position--)
      va_arg(*next, void *);
  directive->to = is_wanted && conversion ? va_arg(*next, void *) : NULL;
  return conversion && directive->size != NO_SIZE;
}

/* The functions that scan give the end of what they read, or null if it does not match. */

static const unit *scan_integer(const unit *text, const struct directive *directive, enum edition edition) {
  int conversion = directive->conversion;
  unsigned base = IS('i') ? 0 : IS('o') ? 8 : IS('b') ? 2 : IS('x') || IS('X') || IS('p') ? 16 : 10;
  if (USES('?') && base == 10 && conversion != 'd' && conversion != 'u')
    return NULL;
  struct text field = {text, IS_WIDE, directive->width};
  size_t at = 0;
  int negative = read_sign(field, &at);
  base = read_base(field, &at, base, IS('b') ? SINCE_C23 : edition);
  size_t start = at;
  uint64_t value = 0;
  for (unsigned digit; (digit = digit_value(character(field, at))) < base; at++)
    value = value * base + digit;
  if (at == start)
    return NULL;
  if (directive->to)
    store_integer(directive->to, directive->size, negative ? -value : value);
  return text + at;
}

static const unit *scan_float(const unit *text, const struct directive *directive) {
  int is_double = directive->size > 4;
  uint64_t bits;
  size_t length = __tram_read_real((struct text){text, IS_WIDE, directive->width}, is_double, &bits);
  if (!length)
    return NULL;
  if (directive->to)
    store_integer(directive->to, is_double ? 8 : 4, bits);
  return text + length;
}

static int is_in_set(unit c, const unit *set, const unit *end) {
  int inverted = *set == '^';
  for (set += inverted; set != end; set++) {
    unit low = *set;
    if (end - set > 2 && set[1] == '-' && set[2] >= low)
      set += 2;
    if (c >= low && c <= *set)
      return !inverted;
  }
  return inverted;
}
