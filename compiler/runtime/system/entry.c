/* Where Linux starts a program. For instruction tables only. */
#include "services.h"

void _start(void);

/* The stack starts with the number of arguments, and then their addresses. */
static long *first_frame;

char **__tram_arguments(void) { return *first_frame ? (char **)(first_frame + 1) : 0; }

void __tram_entry(void) {
  first_frame = __builtin_frame_address(0);
  _start();
}
