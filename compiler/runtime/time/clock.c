/* A machine has no clock, and these say so as C prescribes. */
#include <time.h>

clock_t clock(void) { return -1; }
time_t time(time_t *now) { return now ? *now = -1 : -1; }
int timespec_get(struct timespec *now, int base) { return 0; }
int timespec_getres(struct timespec *resolution, int base) { return 0; }
