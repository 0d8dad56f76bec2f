/* The `printf` family, for bytes or for wide characters: see format.h. It is written for size. */
#include "field.h"
#include "print_float.h"
#include "print_integer.h"
#include <string.h>

#define CAN_FAIL (IS_WIDE | USES_HUGE | USES('C') | USES('S') | USES('w') | USES('?'))

struct arguments {
  va_list next;
  /* To find a numbered one. */
  va_list first;
  const unit *format;
};

static int is_among(int c, const char *characters) {
  while (*characters && *characters != c)
    characters++;
  return *characters;
}

static int is_integer_conversion(int conversion) { return is_among(conversion, "diuxXopbB"); }

/* Whether the argument with this number has 64 bits. */
static int is_long_argument(const unit *format, int position) {
  while (*format) {
    if (*format++ != '%')
      continue;
    int is_wanted = read_position(&format) == position;
    while (is_among(*format, "-+ #'I*$.0123456789"))
      format++;
    int size = read_size(&format);
    if (is_wanted)
      return is_float_conversion(*format) || (is_64_bits(size) && is_integer_conversion(*format));
    format += *format != 0;
  }
  return 0;
}

/* Makes the argument with this number the next. Only the format tells how large the earlier ones are. */
static inline void seek(struct arguments *arguments, int position) {
  if (!position)
    return;
  va_copy(arguments->next, arguments->first);
  for (int earlier = 1; earlier < position; earlier++)
    if (is_long_argument(arguments->format, earlier))
      va_arg(arguments->next, long long);
    else
      va_arg(arguments->next, int);
}

static void format_character(struct field *field, int is_wide, int c) {
  if (is_wide && !IS_WIDE && !is_byte(c)) {
    field->error = EILSEQ;
    return;
  }
  open_field(field, "", 1);
  put(field, IS_WIDE && !is_wide ? (unsigned char)c : c);
}

static void format_text(struct field *field, int is_wide, const void *text) {
  const unsigned char *bytes = text ? text : (is_wide = 0, "(null)");
  const wchar_t *wide = text;
  unsigned length = 0, most = USES('.') ? field->precision : -1;
  for (; length != most && (is_wide ? wide[length] : bytes[length]); length++)
    if (is_wide && !IS_WIDE && !is_byte(wide[length])) {
      field->error = EILSEQ;
      return;
    }
  open_field(field, "", length);
  for (unsigned index = 0; index != length; index++)
    put(field, is_wide ? wide[index] : bytes[index]);
}

/* The C locale groups no digits and has no others, so `'` and `I` change nothing. */
static int read_flags(const unit **format) {
  for (int flags = 0;; ++*format) {
    int flag = 1;
    for (const char *each = USES_IGNORED_FLAGS ? "-+ #0'I" : "-+ #0"; *each != **format; flag += flag)
      if (!*++each)
        return flags;
    flags |= flag;
  }
}

/* A width or a precision. */
static inline int read_count(struct field *field, const unit **format, struct arguments *arguments) {
  if (USES('*') && **format == '*') {
    ++*format;
    seek(arguments, read_position(format));
    return va_arg(arguments->next, int);
  }
  int count = read_number(format);
  if (USES_HUGE && count < 0)
    field->error = EOVERFLOW;
  return count;
}

/* Gives 0 if there is no such conversion. */
static int convert(struct field *field, int size, va_list *arguments) {
  int conversion = field->conversion;
  if (IS('c') || IS('C') || IS('%')) {
    int is_wide = USES('C') && (conversion == 'C' || size == LONG);
    format_character(field, is_wide, IS('%') ? '%' : va_arg(*arguments, int));
  } else if (IS('s') || IS('S')) {
    format_text(field, USES('S') && (conversion == 'S' || size == LONG), va_arg(*arguments, const void *));
  } else if (IS('m')) {
    format_text(field, 0, strerror(errno));
  } else if (is_float_conversion(conversion)) {
    format_float(field, va_arg(*arguments, unsigned long long));
  } else if (IS('n')) {
    store_integer(va_arg(*arguments, void *), size, field->count);
    field->width = 0;
  } else if (USES('?') && !is_integer_conversion(conversion)) {
    return 0;
  } else if (USES_DECIMAL || USES_BINARY) {
    format_integer(field, size, arguments);
  }
  return 1;
}

__attribute__((noinline)) int ENGINE(struct field *field, const unit *format, va_list list) {
  struct arguments arguments = {.format = format};
  va_copy(arguments.next, list);
  va_copy(arguments.first, list);
  field->count = 0;
  if (CAN_FAIL)
    field->error = 0;
  for (int c; !(CAN_FAIL && field->error) && (c = IS_WIDE ? *format++ : (unsigned char)*format++);) {
    if (c != '%') {
      put(field, c);
      continue;
    }
    const unit *start = format;
    int position = read_position(&format), flags = USES_FLAGS ? read_flags(&format) : 0;
    int width = USES_WIDTH ? read_count(field, &format, &arguments) : 0;
    field->flags = width < 0 ? flags | LEFT : flags;
    field->width = width < 0 ? -width : width;
    field->precision = USES('.') && *format == '.' ? (format++, read_count(field, &format, &arguments)) : -1;
    int size = USES_SIZES ? read_size(&format) : 4;
    if (USES_HUGE && width == INT_MIN)
      field->error = EOVERFLOW;
    if ((USES('w') && size == NO_SIZE) || (USES('?') && !*format))
      field->error = EINVAL;
    if (CAN_FAIL && field->error)
      break;

    field->conversion = IS_WIDE ? *format++ : (unsigned char)*format++;
    seek(&arguments, position);
    if (!convert(field, size, &arguments.next))
      put(field, '%'), format = start;
    else if (USES_WIDTH && !(CAN_FAIL && field->error))
      repeat(field, ' ', field->width);
    if (USES_HUGE && field->count < 0)
      field->error = EOVERFLOW;
  }
  if (USES_HUGE && field->count < 0)
    field->error = EOVERFLOW;
  return CAN_FAIL && field->error ? (errno = field->error, -1) : field->count;
}

static inline int print(FILE *stream, const unit *format, va_list arguments) {
  struct field field;
  has_printed = 1, field.is_buffered = 0;
  if (stream != stdout)
    has_streams = 1;
  if (KNOWS_STREAMS)
    field.stream = stream;
  int count = ENGINE(&field, format, arguments);
  return HAS_FILES && count < 0 ? -1 : count;
}

static inline int print_to(unit *to, size_t room, const unit *format, va_list arguments) {
  struct field field;
  has_buffered = field.is_buffered = 1, field.to = to, field.room = room;
  int count = ENGINE(&field, format, arguments);
  if (room)
    *field.to = 0;
  return count;
}
