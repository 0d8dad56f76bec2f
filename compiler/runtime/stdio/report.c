/* Messages of the library itself. They do without `printf`, which would make every program with an `assert` large. */
#include "stream.h"
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noinline)) static void say(const char *text) {
  while (*text)
    emit(*text++);
}

__attribute__((noinline)) static void say_number(unsigned number) {
  if (number >= 10)
    say_number(number / 10);
  emit('0' + number % 10);
}

__attribute__((noinline)) void __assert_func(const char *file, int line, const char *function, const char *condition) {
  say(file);
  emit(':');
  say_number(line);
  if (function) {
    say(": ");
    say(function);
  }
  say(": assertion failed: ");
  say(condition);
  emit('\n');
  abort();
}

void __assert(const char *file, int line, const char *condition) { __assert_func(file, line, NULL, condition); }

void perror(const char *context) {
  if (context && *context) {
    say(context);
    say(": ");
  }
  say(strerror(errno));
  emit('\n');
}
