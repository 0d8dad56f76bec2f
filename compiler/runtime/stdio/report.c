/* Messages of the library itself. They do without `printf`, which would make every program with an `assert` large. */
#include "stream.h"
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only for the procedures below, whose names mark what they print as standard error. */
__attribute__((always_inline)) static inline void put_error(int c) {
  if (HAS_FILES)
    __tram_put_to_file(c, stderr);
  else
    emit_on(2, c);
}

#define say __tram_stderr_say
#define say_number __tram_stderr_say_number

__attribute__((noinline)) static void say(const char *text) {
  while (*text)
    put_error(*text++);
}

/* After a colon. */
__attribute__((noinline)) static void say_number(unsigned number) {
  if (number >= 10)
    say_number(number / 10);
  else
    put_error(':');
  put_error('0' + number % 10);
}

__attribute__((noinline)) void __assert_func(const char *file, int line, const char *function, const char *condition) {
  say(file);
  say_number(line);
  if (function) {
    say(": ");
    say(function);
  }
  say(": assertion failed: ");
  say(condition);
  say("\n");
  abort();
}

void __assert(const char *file, int line, const char *condition) { __assert_func(file, line, NULL, condition); }

void perror(const char *context) {
  int error = errno;
  if (context && *context) {
    say(context);
    say(": ");
  }
  say(strerror(error));
  say("\n");
}
