/* What the parts of stdio share. */
#include <stdarg.h>

static inline void emit(int c) { __asm__ volatile("STDOUT" : : "r"(c)); }

/* In the C locale a wide character is written as one byte, if it fits. */
static inline int is_byte(unsigned c) { return c < 256; }

/* The body of a function whose last named parameter is `format`. */
#define WITH_ARGUMENTS(call)                                                                                           \
  va_list arguments;                                                                                                   \
  va_start(arguments, format);                                                                                         \
  int count = call;                                                                                                    \
  va_end(arguments);                                                                                                   \
  return count
