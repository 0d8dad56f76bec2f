/* The `printf` family. It is written for size, and neither multiplies nor divides, since a machine may not. */
#include "format.h"
#include "../arithmetic/opaque.h"
#include <stdint.h>
#include <stdio.h>

#define NEVER __tram_never_printed
char NEVER[128];

#define IS(c) (USES(c) && conversion == (c))
#define USES_WIDTH (USES('1') | USES('*'))
#define USES_FLAGS (USES('-') | USES('+') | USES(' ') | USES('#') | USES('0'))
#define USES_DECIMAL (USES('d') | USES('i') | USES('u'))
#define USES_BINARY (USES('x') | USES('X') | USES('o') | USES('p') | USES('b'))

/* One that is never set is known to be 0, so a program that only fills buffers needs no STDOUT operation. */
static int has_printed, has_buffered;

static inline void put(struct field *field, int c) {
  field->count++;
  if (has_buffered && field->is_buffered) {
    if (field->room > 1) {
      field->room--;
      *field->to++ = c;
    }
  } else if (has_printed) {
    emit(c);
  }
}

__attribute__((noinline)) void __tram_repeat(struct field *field, int c, int times) {
  for (; times > 0; times--)
    put(field, c);
}

static inline void write_text(struct field *field, const char *text, const char *end) {
  while (text != end)
    put(field, *text++);
}

void __tram_open_field(struct field *field, const char *prefix, int length) {
  const char *end = prefix;
  for (; *end; end++)
    length++;
  if (!USES_WIDTH)
    return write_text(field, prefix, end);
  int padding = field->width - length, alignment = field->flags & (LEFT | ZEROS);
  __tram_repeat(field, ' ', alignment ? 0 : padding);
  write_text(field, prefix, end);
  __tram_repeat(field, '0', alignment == ZEROS ? padding : 0);
  field->width = alignment & LEFT ? padding : 0;
}

/* Writes the digits, of which 0 has none, before `end`, and gives their start. */
#define DECIMAL_DIGITS(type, ...)                                                                                      \
  static const type powers[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, __VA_ARGS__};                        \
  const type *power = powers;                                                                                          \
  char *start = end;                                                                                                   \
  for (; power != powers + sizeof powers / sizeof *powers && *power <= value; power++)                                 \
    start--;                                                                                                           \
  for (char *digit = start; digit != end; digit++) {                                                                   \
    int c = '0';                                                                                                       \
    for (type unit = *--power; value >= unit; value -= unit)                                                           \
      c = opaque(c + 1);                                                                                               \
    *digit = c;                                                                                                        \
  }                                                                                                                    \
  return start

static char *decimal_digits(char *end, uint32_t value) { DECIMAL_DIGITS(uint32_t); }

static char *long_decimal_digits(char *end, uint64_t value) {
  DECIMAL_DIGITS(uint64_t, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19);
}

static char *binary_digits(char *end, uint64_t value, int conversion) {
  unsigned mask = IS('o') ? 7 : IS('b') ? 1 : 15;
  while (value) {
    unsigned digit = value & mask;
    *--end = digit + (digit < 10 ? '0' : IS('X') ? 'A' - 10 : 'a' - 10);
    if (USES('o') || USES('b'))
      for (unsigned left = mask; left; left >>= 1)
        value >>= 1;
    else
      value = USES('L') ? value >> 4 : (uint32_t)value >> 4;
  }
  return end;
}

static void format_integer(struct field *field, int size, va_list *arguments) {
  int conversion = field->conversion, is_signed = IS('d') || IS('i');
  int is_long = USES('L') && size == 8, alternate = USES('#') && field->flags & ALTERNATE;
  uint64_t value = is_long ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
  uint64_t mask = is_long ? UINT64_MAX : USES('h') && size < 4 ? size == 1 ? UINT8_MAX : UINT16_MAX : UINT32_MAX;
  const char *prefix = "";
  value &= mask;
  if (is_signed) {
    uint64_t negated = -value & mask;
    int negative = USES('h') || USES('L') ? value && negated <= value : (int)value < 0;
    prefix = sign_prefix(negative, USES_FLAGS ? field->flags : 0);
    value = negative ? negated : value;
  } else if (IS('p')) {
    prefix = "0x";
  } else if (alternate && value) {
    prefix = IS('x') ? "0x" : IS('X') ? "0X" : IS('b') ? "0b" : "";
  }

  char digits[64], *end = digits + sizeof digits, *start;
  if (USES_BINARY && !is_signed && !IS('u'))
    start = binary_digits(end, value, conversion);
  else
    start = USES('L') ? long_decimal_digits(end, value) : decimal_digits(end, value);
  int zeros = 0;
  if (USES('.') && field->precision >= 0) {
    field->flags &= ~ZEROS;
    zeros = field->precision - (end - start);
  } else if (start == end) {
    *--start = '0';
    alternate = 0;
  }
  if (zeros <= 0)
    zeros = IS('o') && alternate;
  __tram_open_field(field, prefix, zeros + (end - start));
  if (USES('.') || USES('#'))
    __tram_repeat(field, '0', zeros);
  write_text(field, start, end);
}

/* In the C locale, a wide character is written as one byte. */
static void format_text(struct field *field, int is_wide, const void *text) {
  const char *bytes = text ? text : (is_wide = 0, "(null)");
  unsigned length = 0, most = USES('.') ? field->precision : -1;
  while (length != most && (is_wide ? ((const wchar_t *)text)[length] : bytes[length]))
    length++;
  __tram_open_field(field, "", length);
  for (unsigned index = 0; index != length; index++)
    put(field, is_wide ? ((const wchar_t *)text)[index] : bytes[index]);
}

static int read_flags(const char **format) {
  for (int flags = 0;; ++*format) {
    int flag = 1;
    for (const char *each = "-+ #0"; *each != **format; flag += flag)
      if (!*++each)
        return flags;
    flags |= flag;
  }
}

static int read_count(const char **format, va_list *arguments) {
  return USES('*') && **format == '*' ? (++*format, va_arg(*arguments, int)) : read_number(format);
}

static void convert(struct field *field, int size, va_list *arguments) {
  int conversion = field->conversion, lower = conversion | 32;
  if (IS('c') || IS('%')) {
    __tram_open_field(field, "", 1);
    put(field, IS('c') ? va_arg(*arguments, int) : '%');
  } else if (IS('s')) {
    format_text(field, USES('l') && size == LONG, va_arg(*arguments, const void *));
  } else if (USES_FLOATS && (lower == 'a' || (lower >= 'e' && lower <= 'g'))) {
    __tram_format_float(field, va_arg(*arguments, unsigned long long));
  } else if (IS('n')) {
    store_integer(va_arg(*arguments, void *), size, field->count);
  } else if (USES_DECIMAL || USES_BINARY) {
    format_integer(field, size, arguments);
  }
}

__attribute__((noinline)) static int format_all(struct field *field, const char *format, va_list arguments) {
  field->count = 0;
  for (int c; (c = (unsigned char)*format++);) {
    if (c != '%') {
      put(field, c);
      continue;
    }
    int flags = USES_FLAGS ? read_flags(&format) : 0, width = USES_WIDTH ? read_count(&format, &arguments) : 0;
    field->flags = width < 0 ? flags | LEFT : flags;
    field->width = width < 0 ? -width : width;
    field->precision = USES('.') && *format == '.' ? (format++, read_count(&format, &arguments)) : -1;
    int size = USES('h') | USES('l') | USES('L') | USES('z') | USES('t') ? read_size(&format) : 4;
    if (!*format)
      break;
    field->conversion = (unsigned char)*format++;
    convert(field, size, &arguments);
    if (USES_WIDTH)
      __tram_repeat(field, ' ', field->width);
  }
  return field->count;
}

static inline int print(const char *format, va_list arguments) {
  struct field field;
  has_printed = 1, field.is_buffered = 0;
  return format_all(&field, format, arguments);
}

static inline int print_to(char *to, size_t room, const char *format, va_list arguments) {
  struct field field;
  has_buffered = field.is_buffered = 1, field.to = to, field.room = room;
  int count = format_all(&field, format, arguments);
  if (room)
    *field.to = 0;
  return count;
}

int vprintf(const char *format, va_list arguments) { return print(format, arguments); }
int vfprintf(FILE *stream, const char *format, va_list arguments) { return print(format, arguments); }
int vsprintf(char *to, const char *format, va_list arguments) { return print_to(to, SIZE_MAX, format, arguments); }
int vsnprintf(char *to, size_t room, const char *format, va_list arguments) {
  return print_to(to, room, format, arguments);
}

int printf(const char *format, ...) { WITH_ARGUMENTS(print(format, arguments)); }
int fprintf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(print(format, arguments)); }
int sprintf(char *to, const char *format, ...) { WITH_ARGUMENTS(print_to(to, SIZE_MAX, format, arguments)); }
int snprintf(char *to, size_t room, const char *format, ...) { WITH_ARGUMENTS(print_to(to, room, format, arguments)); }

/* The names by which newlib calls them. */
int siprintf(char *to, const char *format, ...) { WITH_ARGUMENTS(print_to(to, SIZE_MAX, format, arguments)); }
int sniprintf(char *to, size_t room, const char *format, ...) { WITH_ARGUMENTS(print_to(to, room, format, arguments)); }
