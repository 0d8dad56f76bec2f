/* `sscanf`, for bytes or for wide characters: see format.h. `unit` is unsigned. */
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

static const unit *skip_spaces(const unit *text) {
  while (is_space(*text))
    text++;
  return text;
}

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

/* The conversions `c`, `s` and `[`. */
static const unit *scan_text(const unit *text, const struct directive *directive) {
  int conversion = directive->conversion, is_wide = (USES('l') | USES('C') | USES('S')) && directive->size == LONG;
  size_t length = 0;
  for (; length < directive->width && text[length]; length++) {
    unit c = text[length];
    if (IS('[') ? !is_in_set(c, directive->set, directive->set_end) : conversion == 's' && is_space(c))
      break;
    if (directive->to && !is_wide && !is_byte(c))
      return errno = EILSEQ, NULL;
  }
  if (!length)
    return NULL;
  void *to = directive->to;
  size_t count = length + (conversion != 'c');
  if (USES('m') && to && directive->allocates) {
    to = *(void **)to = malloc(is_wide ? count * sizeof(wchar_t) : count);
    if (!to)
      return NULL;
  }
  for (size_t index = 0; to && index < count; index++)
    if (is_wide)
      ((wchar_t *)to)[index] = index < length ? text[index] : 0;
    else
      ((char *)to)[index] = index < length ? text[index] : 0;
  return text + length;
}

int ENGINE(const unit *start, const unit *format, va_list arguments, enum edition edition) {
  const unit *text = start;
  int assigned = 0;
  va_list next;
  va_copy(next, arguments);
  for (unit c; (c = *format++);) {
    if (is_space(c)) {
      text = skip_spaces(text);
      continue;
    }
    if (c != '%' || *format == '%') {
      if (c == '%')
        format++, text = skip_spaces(text);
      if (*text != c)
        return *text || assigned ? assigned : EOF;
      text++;
      continue;
    }
    struct directive directive;
    if (!read_directive(&directive, &format, arguments, &next))
      break;
    int conversion = directive.conversion;
    if (IS('n')) {
      if (directive.to)
        store_integer(directive.to, directive.size, text - start);
      continue;
    }
    if (conversion != 'c' && conversion != '[')
      text = skip_spaces(text);
    if (!*text)
      return assigned ? assigned : EOF;
    if (conversion == 'c' || conversion == 's' || conversion == '[')
      text = scan_text(text, &directive);
    else if (is_float_conversion(conversion))
      text = scan_float(text, &directive);
    else
      text = scan_integer(text, &directive, edition);
    if (!text)
      break;
    assigned += directive.to != NULL;
  }
  return assigned;
}

#define SCAN(edition) ENGINE((const unit *)text, (const unit *)format, arguments, edition)
