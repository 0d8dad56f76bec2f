#include <stdlib.h>
#include <unistd.h>

extern void (*__tram_at_exit)(void);

static void (*handlers[32])(void);
static unsigned handler_count;

static void call_handlers(void) {
  while (handler_count)
    handlers[--handler_count]();
}

int atexit(void (*handler)(void)) {
  if (handler_count == sizeof handlers / sizeof *handlers)
    return -1;
  handlers[handler_count++] = handler;
  __tram_at_exit = call_handlers;
  return 0;
}

void _Exit(int status) { _exit(status); }

/* The status that a shell reports for SIGABRT. */
void abort(void) { _exit(134); }
