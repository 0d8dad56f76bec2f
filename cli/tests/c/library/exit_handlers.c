/* Many exit handlers, some of which register others or exit again. */
#include <stdlib.h>

#include "../show.h"

static int step;

static void count(void) { step++; }
static void report(void) { SHOW(step++); }
static void register_more(void) { SHOW(atexit(report) + step++); }
static void exit_again(void) { exit(step); }
static void never(void) { SHOW(-1); }

static void quick_first(void) {
    SHOW(step);
    fflush(stdout);
}

static void quick_last(void) { at_quick_exit(count); }

static void after_destructors(void) {
    at_quick_exit(quick_first);
    at_quick_exit(quick_last);
    atexit(never);
    quick_exit(step);
}

__attribute__((destructor)) static void destroy(void) {
    SHOW(step++);
    atexit(after_destructors);
}

int main(void) {
    atexit(report);
    atexit(exit_again);
    for (int i = 0; i < 70; i++) step += atexit(i == 10 || i == 50 ? register_more : count);
    return 1;
}
