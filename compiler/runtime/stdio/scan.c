/* `sscanf`. */
#include "format.h"
#include <stdint.h>
#include <stdio.h>

#define NEVER __tram_never_scanned
char NEVER[128];

static int is_space(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static const char *skip_spaces(const char *text) {
  while (is_space(*text))
    text++;
  return text;
}

static unsigned digit_value(int c) { return c >= '0' && c <= '9' ? c - '0' : (c | 32) >= 'a' ? (c | 32) - 'a' + 10 : 99; }

/* A base of 0 is taken from the text. Gives the end, or null if there is no number. */
static const char *scan_integer(const char *text, size_t width, unsigned base, void *to, int size) {
  int negative = *text == '-';
  if (negative || *text == '+')
    text++, width--;
  if ((!base || base == 16) && width > 2 && *text == '0' && (text[1] | 32) == 'x' && digit_value(text[2]) < 16)
    text += 2, width -= 2, base = 16;
  if (!base)
    base = *text == '0' ? 8 : 10;
  const char *start = text;
  uint64_t value = 0;
  for (; width && digit_value(*text) < base; width--)
    value = value * base + digit_value(*text++);
  if (text == start)
    return NULL;
  if (to)
    store_integer(to, size, negative ? -value : value);
  return text;
}

/* Whether `c` is in the set that runs from `set`, just after its `[`, to `end`. */
static int is_in_set(unsigned char c, const unsigned char *set, const unsigned char *end) {
  int inverted = *set == '^';
  for (set += inverted; set != end; set++) {
    unsigned char low = *set;
    if (end - set > 2 && set[1] == '-')
      set += 2;
    if (c >= low && c <= *set)
      return !inverted;
  }
  return inverted;
}

static void store_character(void *to, int is_wide, size_t index, unsigned char c) {
  if (is_wide)
    ((wchar_t *)to)[index] = c;
  else
    ((char *)to)[index] = c;
}

/* The conversions `c`, `s` and `[`, which `*format` is just after. */
static const char *scan_text(const char *text, size_t width, const char **format, void *to, int is_wide) {
  const char *set = *format, *start = text;
  int conversion = set[-1];
  if (conversion == '[') {
    const char *end = set + (*set == '^');
    for (end += *end == ']'; *end != ']'; end++)
      if (!*end)
        return NULL;
    *format = end + 1;
  }
  for (; width && *text; width--, text++) {
    if (conversion == '[' ? !is_in_set(*text, (const void *)set, (const void *)(*format - 1))
                          : conversion == 's' && is_space(*text))
      break;
    if (to)
      store_character(to, is_wide, text - start, *text);
  }
  if (text == start)
    return NULL;
  if (to && conversion != 'c')
    store_character(to, is_wide, text - start, 0);
  return text;
}

static int scan(const char *start, const char *format, va_list arguments) {
  const char *text = start;
  int assigned = 0;
  for (int c; (c = *format++);) {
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
    void *to = *format == '*' ? (format++, NULL) : va_arg(arguments, void *);
    size_t width = read_number(&format);
    int size = read_size(&format), conversion = *format++, lower = conversion | 32;
    if (!conversion)
      break;
    if (conversion == 'n') {
      if (to)
        store_integer(to, size, text - start);
      continue;
    }
    if (conversion != 'c' && conversion != '[')
      text = skip_spaces(text);
    if (!*text)
      return assigned ? assigned : EOF;
    width = width ? width : conversion == 'c' ? 1 : SIZE_MAX;
    if (conversion == 'c' || conversion == 's' || conversion == '[')
      text = scan_text(text, width, &format, to, USES('l') && size == LONG);
    else if (USES_FLOATS && (lower == 'a' || (lower >= 'e' && lower <= 'g')))
      text = __tram_scan_float(text, width, to, size > 4);
    else
      text = scan_integer(text, width, lower == 'i' ? 0 : lower == 'o' ? 8 : lower == 'x' || lower == 'p' ? 16 : 10, to,
                          size);
    if (!text)
      break;
    assigned += to != NULL;
  }
  return assigned;
}

int vsscanf(const char *text, const char *format, va_list arguments) { return scan(text, format, arguments); }

int sscanf(const char *text, const char *format, ...) { WITH_ARGUMENTS(scan(text, format, arguments)); }

/* The name by which newlib calls it. */
int siscanf(const char *text, const char *format, ...) { WITH_ARGUMENTS(scan(text, format, arguments)); }
