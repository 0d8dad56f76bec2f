/* What the parts of stdio share. */
#include <stdarg.h>
#include <stddef.h>

static inline void emit(int c) { __asm__ volatile("STDOUT" : : "r"(c)); }

/* One conversion of a `printf`, and where its text goes. */
struct field {
  void (*put)(struct field *, int c);
  int count;
  int flags, width, precision, conversion;
  char *to;
  size_t room;
};

enum { LEFT = 1, PLUS = 2, SPACE = 4, ALTERNATE = 8, ZEROS = 16 };

void __tram_repeat(struct field *, int c, int times);
/* Writes what comes before a text of this length, and leaves in `width` how many spaces come after it. */
void __tram_open_field(struct field *, const char *prefix, int length);

/* The plugin's pass `tram-close` empties these two in a program that cannot need them. */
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
