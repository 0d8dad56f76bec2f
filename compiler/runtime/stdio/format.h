/* Reading the formats of `printf` and `scanf`. The including file defines `unit`, the type of a character, and two
   names that the plugin's Formats.cpp knows: ENGINE, the function that all its formats reach, and the table NEVER. */
#include "stream.h"
#include <errno.h>
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

enum { IS_WIDE = sizeof(unit) > 1 };

/* The plugin fills this in, and a program gets the code only for what it uses. */
char NEVER[128];

/* Whether a conversion in one of the program's formats may hold this character. `1` stands for all digits but 0, `L`
   for any 64-bit size, `C` and `S` also for `lc` and `ls`, and `?` for a conversion that no standard has. */
#define USES(c) (!NEVER[c])
#define USES_FLOATS (USES('a') | USES('e') | USES('f') | USES('g') | USES('A') | USES('E') | USES('F') | USES('G'))
#define USES_SHORT (USES('h') | USES('w'))
#define USES_WORDS (USES('l') | USES('z') | USES('t') | USES('Z'))
#define USES_LONG_LONG (USES('L') | USES('w') | (sizeof(long) == 8 && USES_WORDS | USES('p')))
#define USES_SIZES (USES_SHORT | USES_LONG_LONG | USES_WORDS)
/* Without `*`, no number in a format is large enough for a count to overflow. */
#define USES_HUGE USES('*')

/* Whether the variable `conversion` is this one. */
#define IS(c) (USES(c) && conversion == (c))

static inline int is_float_conversion(int conversion) {
  int lower = conversion | 32;
  return USES_FLOATS && (lower == 'a' || (lower >= 'e' && lower <= 'g'));
}

/* Gives INT_MIN for a number that no `int` holds. */
static inline int read_number(const unit **format) {
  unsigned number = 0;
  while ((unsigned)**format - '0' < 10)
    number = USES_HUGE && number > INT_MAX / 10 ? (++*format, UINT_MAX) : number * 10 + *(*format)++ - '0';
  return USES_HUGE && number > INT_MAX ? INT_MIN : number;
}

/* Steps over the number of an argument, as in `2$`, and gives it, or 0 if there is none. */
static inline int read_position(const unit **format) {
  if (!USES('$'))
    return 0;
  const unit *end = *format;
  int position = read_number(&end);
  if (*end != '$')
    return 0;
  *format = end + 1;
  return position;
}

/* Sizes are in bytes. `l` gives LONG, since it also makes a character wide and a float a double. */
enum { NO_SIZE = 0, LONG = 5 };

/* What follows the `w` of `w16` or `wf16`. The fast types are no wider than the exact ones. */
static inline int read_exact_size(const unit **format) {
  *format += **format == 'f';
  int bits = **format == '0' ? 0 : read_number(format);
  return bits == 8 || bits == 16 || bits == 32 || bits == 64 ? bits >> 3 : NO_SIZE;
}

/* Steps over a length modifier, and gives the size of the integer that it names. */
static inline int read_size(const unit **format) {
  if (USES('w') && **format == 'w')
    return ++*format, read_exact_size(format);
  for (int size = 4;; ++*format) {
    int c = **format;
    if (c == 'h')
      size = size == 2 ? 1 : 2;
    else if (c == 'l')
      size = size == LONG ? 8 : LONG;
    else if (c == 'j' || c == 'L' || (USES('q') && c == 'q'))
      size = 8;
    else if (c != 'z' && c != 't' && !(USES('Z') && c == 'Z'))
      return sizeof(void *) == 8 && USES('p') && c == 'p' ? 8 : size;
    else if (sizeof(size_t) == 8)
      size = 8;
  }
}

static inline int is_64_bits(int size) { return size == 8 || (sizeof(long) == 8 && size == LONG); }

static inline void store_integer(void *to, int size, long long value) {
  if (size == 1)
    *(char *)to = value;
  else if (size == 2)
    *(short *)to = value;
  else if (is_64_bits(size))
    *(long long *)to = value;
  else
    *(int *)to = value;
}
