/* What the parts of stdio share. */
#ifndef STREAM_H
#define STREAM_H

#include "../arithmetic/machine.h"
#include <stdarg.h>
#include <stdio.h>

/* Only opening a file sets these, so they cost nothing in a program that opens none. */
extern int (*__tram_put_to_file)(int, FILE *);
extern int (*__tram_flush_files)(FILE *);

/* LLVM turns some calls that write to standard output into others, such as `printf` into `puts`. Those may be linked
   late, where there is no state. The plugin's Formats.cpp keeps that from happening to any other stream. */
#define HAS_FILES (HAS(state) && __tram_put_to_file)

void __tram_put_by_service(int descriptor, int c);
void __tram_stderr_put(int c);

/* A byte for standard output (1), or for standard error (2) from a procedure whose name starts with `__tram_stderr_`.
   The simulator tells the two apart by that name, and hardware does not. */
static inline void emit_on(int descriptor, int c) {
  if (HAS(stdout))
    __asm__ volatile("STDOUT" : : "r"(c));
  else
    __tram_put_by_service(descriptor, c);
}

/* To standard output or standard error, as the program got them. */
static inline void emit_to(int c, FILE *stream) {
  if (HAS(state) && stream == stderr)
    __tram_stderr_put(c);
  else
    emit_on(1, c);
}

/* Gives 0 if it fails. */
static inline int put_byte(int c, FILE *stream) {
  if (HAS_FILES)
    return __tram_put_to_file(c, stream);
  emit_to(c, stream);
  return 1;
}

/* In the C locale a wide character is written as one byte, if it fits. */
static inline int is_byte(unsigned c) { return c < 256; }

/* The body of a function whose last named parameter is `format`. */
#define WITH_ARGUMENTS(call)                                                                                           \
  va_list arguments;                                                                                                   \
  va_start(arguments, format);                                                                                         \
  int count = call;                                                                                                    \
  va_end(arguments);                                                                                                   \
  return count

#endif
