/* Constructors, exit handlers and destructors, in order, and the exit status. */
#include "../show.h"

#include <stdlib.h>

static volatile int step;

__attribute__((constructor)) static void third(void) { SHOW(step++); }
__attribute__((constructor(200))) static void second(void) { SHOW(step++); }
__attribute__((constructor(101))) static void first(void) { SHOW(step++); }
__attribute__((destructor)) static void last(void) { SHOW(step++); }
static void registered_first(void) { SHOW(step++); }
static void registered_second(void) { SHOW(step++); }
static void leave_scope(int *variable) { SHOW(*variable); }

static NOINLINE void finish(void) { exit(40 + step); }

int main(int argc, char **argv) {
    SHOW(argv[argc] == NULL);
    atexit(registered_first);
    atexit(registered_second);
    {
        int scoped __attribute__((cleanup(leave_scope))) = step++;
    }
    finish();
}
