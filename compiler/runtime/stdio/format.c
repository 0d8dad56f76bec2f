/* The `printf` family. It is written for size, and neither multiplies nor divides, since a machine may not. */
#include "format.h"
#include <stdint.h>
#include <stdio.h>

__attribute__((noinline)) void __tram_repeat(struct field *field, int c, int times) {
  for (; times > 0; times--) {
    field->put(field, c);
    field->count++;
  }
}

__attribute__((noinline)) static void write_text(struct field *field, const char *text, const char *end) {
  while (text != end)
    __tram_repeat(field, *text++, 1);
}

__attribute__((noinline)) void __tram_open_field(struct field *field, const char *prefix, int length) {
  const char *end = prefix;
  for (; *end; end++)
    length++;
  int padding = field->width - length, alignment = field->flags & (LEFT | ZEROS);
  __tram_repeat(field, ' ', alignment ? 0 : padding);
  write_text(field, prefix, end);
  __tram_repeat(field, '0', alignment == ZEROS ? padding : 0);
  field->width = alignment & LEFT ? padding : 0;
}

/* Writes the digits, of which 0 has none, before `end`, and gives their start. */
static char *decimal_digits(char *end, uint64_t value) {
  static const uint64_t powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                    1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
  const uint64_t *power = powers;
  char *start = end;
  for (; power != powers + 20 && *power <= value; power++)
    start--;
  for (char *digit = start; digit != end; digit++) {
    int c = '0';
    for (uint64_t unit = *--power; value >= unit; value -= unit) {
      c++;
      /* Or the optimiser makes a division of this loop. */
      __asm__("" : "+r"(c));
    }
    *digit = c;
  }
  return start;
}

static char *binary_digits(char *end, uint64_t value, int conversion) {
  unsigned mask = conversion == 'o' ? 7 : conversion == 'b' ? 1 : 15;
  while (value) {
    unsigned digit = value & mask;
    *--end = digit + (digit < 10 ? '0' : conversion - ('x' - 'a') - 10);
    for (unsigned left = mask; left; left >>= 1)
      value >>= 1;
  }
  return end;
}

__attribute__((noinline)) static void format_integer(struct field *field, uint64_t value, const char *prefix) {
  char digits[64], *end = digits + sizeof digits;
  int conversion = field->conversion;
  char *start = conversion == 'u' ? decimal_digits(end, value) : binary_digits(end, value, conversion);
  int length = end - start, zeros = field->precision - length;
  if (field->precision < 0)
    zeros = !length;
  else
    field->flags &= ~ZEROS;
  if (zeros <= 0)
    zeros = conversion == 'o' && field->flags & ALTERNATE;
  __tram_open_field(field, prefix, zeros + length);
  __tram_repeat(field, '0', zeros);
  write_text(field, start, end);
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

static void convert(struct field *field, int size, va_list *arguments) {
  int conversion = field->conversion, lower = conversion | 32;
  if (conversion == 's' || conversion == 'c' || conversion == '%') {
    char c = conversion == 'c' ? va_arg(*arguments, int) : '%';
    const char *text = &c, *end = text + 1;
    if (conversion == 's') {
      text = va_arg(*arguments, const char *);
      end = text = text ? text : "(null)";
      for (unsigned left = field->precision; left && *end; left--)
        end++;
    }
    __tram_open_field(field, "", end - text);
    write_text(field, text, end);
  } else if (lower == 'a' || (lower >= 'e' && lower <= 'g')) {
    __tram_format_float(field, va_arg(*arguments, unsigned long long));
  } else if (conversion == 'n') {
    store_integer(va_arg(*arguments, void *), size, field->count);
  } else {
    uint64_t value = size == 8 ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
    uint64_t mask = size == 8 ? UINT64_MAX : size == 1 ? UINT8_MAX : size == 2 ? UINT16_MAX : UINT32_MAX;
    const char *prefix = "";
    value &= mask;
    if (conversion == 'd' || conversion == 'i') {
      uint64_t negated = -value & mask;
      int negative = value && negated <= value;
      prefix = sign_prefix(negative, field->flags);
      value = negative ? negated : value;
      field->conversion = 'u';
    } else if (conversion == 'p') {
      prefix = "0x";
      field->conversion = 'x';
    } else if (value && field->flags & ALTERNATE) {
      prefix = conversion == 'x' ? "0x" : conversion == 'X' ? "0X" : conversion == 'b' ? "0b" : "";
    }
    format_integer(field, value, prefix);
  }
}

__attribute__((noinline)) static int format_all(struct field *field, const char *format, va_list arguments) {
  field->count = 0;
  for (int c; (c = *format++);) {
    if (c != '%') {
      __tram_repeat(field, c, 1);
      continue;
    }
    int flags = read_flags(&format), precision = -1;
    int width = *format == '*' ? (format++, va_arg(arguments, int)) : read_number(&format);
    if (*format == '.')
      precision = *++format == '*' ? (format++, va_arg(arguments, int)) : read_number(&format);
    int size = read_size(&format);
    if (!*format)
      break;
    field->flags = width < 0 ? flags | LEFT : flags;
    field->width = width < 0 ? -width : width;
    field->precision = precision;
    field->conversion = *format++;
    convert(field, size, &arguments);
    __tram_repeat(field, ' ', field->width);
  }
  return field->count;
}

static void put_out(struct field *field, int c) { emit(c); }

static void put_in_buffer(struct field *field, int c) {
  if (field->room > 1) {
    field->room--;
    *field->to++ = c;
  }
}

static inline int print(const char *format, va_list arguments) {
  struct field field;
  field.put = put_out;
  return format_all(&field, format, arguments);
}

static inline int print_to(char *to, size_t room, const char *format, va_list arguments) {
  struct field field = {.put = put_in_buffer, .to = to, .room = room};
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

#define WITH_ARGUMENTS(call)                                                                                           \
  va_list arguments;                                                                                                   \
  va_start(arguments, format);                                                                                         \
  int count = call;                                                                                                    \
  va_end(arguments);                                                                                                   \
  return count

int printf(const char *format, ...) { WITH_ARGUMENTS(print(format, arguments)); }
int fprintf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(print(format, arguments)); }
int sprintf(char *to, const char *format, ...) { WITH_ARGUMENTS(print_to(to, SIZE_MAX, format, arguments)); }
int snprintf(char *to, size_t room, const char *format, ...) { WITH_ARGUMENTS(print_to(to, room, format, arguments)); }
