/* Prints an integer. It neither multiplies nor divides, since a machine may not. */
#include "../arithmetic/opaque.h"

#define USES_DECIMAL (USES('d') | USES('i') | USES('u'))
#define USES_BINARY (USES('x') | USES('X') | USES('o') | USES('p') | USES('b') | USES('B'))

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
  unsigned mask = IS('o') ? 7 : IS('b') || IS('B') ? 1 : 15;
  while (value) {
    unsigned digit = value & mask;
    *--end = digit + (digit < 10 ? '0' : IS('X') ? 'A' - 10 : 'a' - 10);
    if (USES('o') || USES('b') || USES('B'))
      for (unsigned left = mask; left; left >>= 1)
        value >>= 1;
    else
      value = USES_LONG_LONG ? value >> 4 : (uint32_t)value >> 4;
  }
  return end;
}

static void format_integer(struct field *field, int size, va_list *arguments) {
  int conversion = field->conversion, is_signed = IS('d') || IS('i');
  int is_long = USES_LONG_LONG && is_64_bits(size), alternate = USES('#') && field->flags & ALTERNATE;
  uint64_t value = is_long ? va_arg(*arguments, uint64_t) : va_arg(*arguments, unsigned);
  uint64_t mask = is_long ? UINT64_MAX : USES_SHORT && size < 4 ? size == 1 ? UINT8_MAX : UINT16_MAX : UINT32_MAX;
  const char *prefix = "";
  value &= mask;
  if (is_signed) {
    uint64_t negated = -value & mask;
    int negative = USES_SHORT || USES_LONG_LONG ? value && negated <= value : (int)value < 0;
    prefix = sign_prefix(negative, USES_FLAGS ? field->flags : 0);
    value = negative ? negated : value;
  } else if (IS('p')) {
    prefix = "0x";
  } else if (alternate && value) {
    prefix = IS('x') ? "0x" : IS('X') ? "0X" : IS('b') ? "0b" : IS('B') ? "0B" : "";
  }

  char digits[64], *end = digits + sizeof digits, *start;
  if (USES_BINARY && !is_signed && !IS('u'))
    start = binary_digits(end, value, conversion);
  else
    start = USES_LONG_LONG ? long_decimal_digits(end, value) : decimal_digits(end, value);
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
  open_field(field, prefix, zeros + (end - start));
  if (USES('.') || USES('#'))
    repeat(field, '0', zeros);
  write_text(field, start, end);
}
