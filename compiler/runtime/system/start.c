/* The start and the end of a program. */
#include "services.h"
#include <stdio.h>

void _exit(int) __attribute__((noreturn));

/* The plugin's pass `tram-close` defines these, once it can see the whole program. */
int __tram_call_main(int count, char **arguments, char **environment);
void __tram_call_constructors(void);
void __tram_call_destructors(void);

/* Only `atexit` sets this, so it costs nothing in a program that does not use that. */
void (*__tram_at_exit)(void);
/* Likewise for opening a file. */
int (*__tram_flush_files)(FILE *);

__attribute__((noreturn, always_inline)) static inline void finish(int status) {
  if (__tram_at_exit)
    __tram_at_exit();
  /* A destructor may call `exit`, or register more handlers. */
  static int has_begun;
  int is_first = !has_begun;
  has_begun = 1;
  if (is_first)
    __tram_call_destructors();
  if (__tram_at_exit)
    __tram_at_exit();
  if (__tram_flush_files)
    __tram_flush_files(NULL);
  _exit(status);
}

void exit(int status) { finish(status); }

/* `__tram_call_main` calls these only if `main` reads its arguments. */
char **__tram_given_arguments(char **usual) {
  char **given = __tram_arguments();
  return given ? given : usual;
}

int __tram_count_arguments(char **arguments) {
  int count = 1;
  while (arguments[count])
    count++;
  return count;
}

void _start(void) {
  static char name[] = "main";
  static char *arguments[] = {name, 0};
  __tram_call_constructors();
  finish(__tram_call_main(1, arguments, arguments + 1));
}
