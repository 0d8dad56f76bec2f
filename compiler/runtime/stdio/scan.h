/* `sscanf`, for bytes or for wide characters: see format.h. `unit` is unsigned. */
#include "directive.h"

static const unit *skip_spaces(const unit *text) {
  while (is_space(*text))
    text++;
  return text;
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
