/* `fscanf`, for bytes or for wide characters: see format.h. `unit` is unsigned. */
#include "directive.h"
#include "file.h"

struct source {
  struct file *file;
  /* How many characters have been taken. */
  size_t count;
};

static inline int peek(struct source *source) { return __tram_peek(source->file, 0); }

static inline void take(struct source *source, size_t count) { source->file->at += count, source->count += count; }

/* Gives the character after them. */
static int take_spaces(struct source *source) {
  int c;
  while (is_space(c = peek(source)))
    take(source, 1);
  return c;
}

static int may_be_in_number(int c) {
  return digit_value(c) < 36 || c == '+' || c == '-' || c == '.' || c == '(' || c == ')' || c == '_';
}

/* The functions that take give 0 if what comes does not match. */

/* A number is read as `sscanf` would, from a copy of all that might belong to it. */
static int take_number(struct source *source, const struct directive *directive, enum edition edition) {
  unit text[MOST_READ];
  size_t length = 0;
  for (int c; length < directive->width && length < MOST_READ - 1; text[length++] = c)
    if (!may_be_in_number(c = __tram_peek(source->file, length)))
      break;
  text[length] = 0;
  const unit *end =
      is_float_conversion(directive->conversion) ? scan_float(text, directive) : scan_integer(text, directive, edition);
  length = end ? end - text : *text == '+' || *text == '-';
  take(source, length);
  /* The search for the number's end may have met that of the file. */
  if (length < directive->width)
    peek(source);
  return end != NULL;
}

/* The conversions `c`, `s` and `[`. */
static int take_text(struct source *source, const struct directive *directive) {
  int conversion = directive->conversion, is_wide = (USES('l') | USES('C') | USES('S')) && directive->size == LONG;
  int allocates = USES('m') && directive->to && directive->allocates;
  void *to = allocates ? NULL : directive->to;
  size_t length = 0, room = 0;
  for (;; length++) {
    int c = length < directive->width ? peek(source) : EOF;
    int is_over =
        c == EOF || (IS('[') ? !is_in_set(c, directive->set, directive->set_end) : conversion == 's' && is_space(c));
    if (is_over && (!length || conversion == 'c'))
      break;
    if (allocates && length == room) {
      room = 2 * room + 32;
      void *larger = realloc(to, is_wide ? room * sizeof(wchar_t) : room);
      if (!larger)
        return free(to), 0;
      to = larger;
    }
    if (to && is_wide)
      ((wchar_t *)to)[length] = is_over ? 0 : c;
    else if (to)
      ((char *)to)[length] = is_over ? 0 : c;
    if (is_over)
      break;
    take(source, 1);
  }
  if (allocates && length)
    *(void **)directive->to = to;
  return length != 0;
}

int ENGINE(FILE *stream, const unit *format, va_list arguments, enum edition edition) {
  struct source source = {file_of(stream), 0};
  int assigned = 0;
  va_list next;
  va_copy(next, arguments);
  for (unit c; (c = *format++);) {
    if (is_space(c)) {
      take_spaces(&source);
      continue;
    }
    if (c != '%' || *format == '%') {
      int found = c == '%' ? (format++, take_spaces(&source)) : peek(&source);
      if (found != c)
        return found != EOF || assigned ? assigned : EOF;
      take(&source, 1);
      continue;
    }
    struct directive directive;
    if (!read_directive(&directive, &format, arguments, &next))
      break;
    int conversion = directive.conversion;
    if (IS('n')) {
      if (directive.to)
        store_integer(directive.to, directive.size, source.count);
      continue;
    }
    if ((conversion == 'c' || conversion == '[' ? peek(&source) : take_spaces(&source)) == EOF)
      return assigned ? assigned : EOF;
    int is_letters = conversion == 'c' || conversion == 's';
    int is_text = IS('[') || ((USES('c') | USES('s') | USES('C') | USES('S')) && is_letters);
    if (!(is_text ? take_text(&source, &directive) : take_number(&source, &directive, edition)))
      break;
    assigned += directive.to != NULL;
  }
  return assigned;
}

#define SCAN(stream, edition) ENGINE(stream, (const unit *)format, arguments, edition)
