/* Where the text of a `printf` goes, and the padding around a conversion. */
#include "format.h"

#define USES_WIDTH (USES('1') | USES('*'))
#define USES_IGNORED_FLAGS (USES('\'') | USES('I'))
#define USES_FLAGS (USES('-') | USES('+') | USES(' ') | USES('#') | USES('0') | USES_IGNORED_FLAGS)

/* One conversion, and the call that it is part of. */
struct field {
  int count;
  int flags, width, precision, conversion;
  int is_buffered;
  union {
    unit *to;
    FILE *stream;
  };
  size_t room;
  /* What `errno` becomes, once the call has failed. */
  int error;
};

enum { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZEROS = 16 };

/* One that is never set is known to be 0, so a program that only fills buffers needs no STDOUT operation, and
   one that only prints to standard output knows no streams. */
static int has_printed, has_buffered, has_streams;

/* If it may be set at all, the code for standard output alone is left out. */
#define KNOWS_STREAMS (!__builtin_constant_p(has_streams) || has_streams || HAS_FILES)

/* After a failure the count stays negative. */
__attribute__((noinline)) static void put_to_stream(struct field *field, int c) {
  if (!put_byte(c, field->stream))
    field->count = INT_MIN;
}

static inline void put(struct field *field, int c) {
  field->count++;
  if (has_buffered && field->is_buffered) {
    if (field->room > 1) {
      field->room--;
      *field->to++ = c;
    }
  } else if (IS_WIDE && !is_byte(c)) {
    field->error = EILSEQ;
  } else if (has_printed) {
    if (KNOWS_STREAMS)
      put_to_stream(field, c);
    else
      emit_on(1, c);
  }
}

__attribute__((noinline)) static void repeat(struct field *field, int c, int times) {
  if (USES_HUGE && times > 0) {
    if ((unsigned)field->count + times > INT_MAX) {
      field->error = EOVERFLOW;
      return;
    }
    /* What a buffer has no room for is only counted. */
    if (has_buffered && field->is_buffered && times > field->room)
      field->count += times - field->room, times = field->room;
  }
  for (; times > 0; times--)
    put(field, c);
}

static inline void write_text(struct field *field, const char *text, const char *end) {
  while (text != end)
    put(field, *text++);
}

/* Writes what comes before a text of this length, and leaves in `width` how many spaces come after it. */
static void open_field(struct field *field, const char *prefix, int length) {
  const char *end = prefix;
  for (; *end; end++)
    length++;
  if (!USES_WIDTH)
    return write_text(field, prefix, end);
  int padding = field->width - length, alignment = field->flags & (LEFT | ZEROS);
  repeat(field, ' ', alignment ? 0 : padding);
  write_text(field, prefix, end);
  repeat(field, '0', alignment == ZEROS ? padding : 0);
  field->width = alignment & LEFT ? padding : 0;
}

static inline const char *sign_prefix(int negative, int flags) {
  return negative ? "-" : flags & PLUS ? "+" : flags & SPACE ? " " : "";
}
