/* What the parts of stdio share. */
#include <stdarg.h>
#include <stddef.h>

static inline void emit(int c) { __asm__ volatile("STDOUT" : : "r"(c)); }

/* Whether a conversion in one of the program's formats may hold this character; `1` stands for all digits but 0, and
   `L` for any 64-bit size. The file that asks names its table NEVER. The plugin's pass `tram-close` fills that in, and
   a program gets the code only for what it uses. */
#define USES(c) (!NEVER[c])
#define USES_FLOATS (USES('a') | USES('e') | USES('f') | USES('g') | USES('A') | USES('E') | USES('F') | USES('G'))

/* One conversion of a `printf`, and where its text goes. */
struct field {
  int count;
  int flags, width, precision, conversion;
  int is_buffered;
  char *to;
  size_t room;
};

enum { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZEROS = 16 };

void __tram_repeat(struct field *, int c, int times);
/* Writes what comes before a text of this length, and leaves in `width` how many spaces come after it. */
void __tram_open_field(struct field *, const char *prefix, int length);

void __tram_format_float(struct field *, unsigned long long bits);
/* Reads at most `width` characters, stores the number unless `to` is null, and gives the end or null. */
const char *__tram_scan_float(const char *text, size_t width, void *to, int is_double);

static inline const char *sign_prefix(int negative, int flags) {
  return negative ? "-" : flags & PLUS ? "+" : flags & SPACE ? " " : "";
}

/* Steps over a length modifier, and gives the size of the integer that it names. `l` gives LONG, to tell it apart. */
enum { LONG = 5 };
static inline int read_size(const char **format) {
  for (int size = 4;; ++*format) {
    int c = **format;
    if (c == 'h')
      size = size == 2 ? 1 : 2;
    else if (c == 'l')
      size = size == LONG ? 8 : LONG;
    else if (c == 'j' || c == 'L')
      size = 8;
    else if (c != 'z' && c != 't')
      return size;
  }
}

static inline int read_number(const char **format) {
  int number = 0;
  while ((unsigned)**format - '0' < 10)
    number = number * 10 + *(*format)++ - '0';
  return number;
}

static inline void store_integer(void *to, int size, long long value) {
  if (size == 1)
    *(char *)to = value;
  else if (size == 2)
    *(short *)to = value;
  else if (size == 8)
    *(long long *)to = value;
  else
    *(int *)to = value;
}

/* The body of a function whose last named parameter is `format`. */
#define WITH_ARGUMENTS(call)                                                                                           \
  va_list arguments;                                                                                                   \
  va_start(arguments, format);                                                                                         \
  int count = call;                                                                                                    \
  va_end(arguments);                                                                                                   \
  return count
