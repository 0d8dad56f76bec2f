/* The clocks count simulated time. Without surroundings there are none, and these say so as C prescribes. */
#include "../system/services.h"
#include <errno.h>
#include <sys/time.h>
#include <time.h>

clock_t clock(void) {
  long now[2];
  return __tram_clock(RUNNING, now) < 0 ? (clock_t)-1 : (clock_t)now[0] * CLOCKS_PER_SEC + now[1];
}

time_t time(time_t *to) {
  long now[2];
  time_t seconds = __tram_clock(CALENDAR, now) < 0 ? -1 : (time_t)(unsigned long)now[0];
  return to ? *to = seconds : seconds;
}

int clock_gettime(clockid_t which, struct timespec *to) {
  if (which != CLOCK_REALTIME && which != CLOCK_MONOTONIC && which != CLOCK_PROCESS_CPUTIME_ID)
    return errno = EINVAL, -1;
  long now[2];
  if (__tram_checked(__tram_clock(which == CLOCK_REALTIME ? CALENDAR : RUNNING, now)) < 0)
    return -1;
  *to = (struct timespec){(unsigned long)now[0], now[1] * 1000};
  return 0;
}

int clock_getres(clockid_t which, struct timespec *resolution) {
  struct timespec now;
  if (clock_gettime(which, &now))
    return -1;
  if (resolution)
    *resolution = (struct timespec){0, 1000};
  return 0;
}

int gettimeofday(struct timeval *to, void *zone) {
  long now[2];
  if (__tram_checked(__tram_clock(CALENDAR, now)) < 0)
    return -1;
  if (to)
    *to = (struct timeval){(unsigned long)now[0], now[1]};
  return 0;
}

int timespec_get(struct timespec *to, int base) { return base == TIME_UTC && !clock_gettime(CLOCK_REALTIME, to); }
int timespec_getres(struct timespec *to, int base) { return base == TIME_UTC && !clock_getres(CLOCK_REALTIME, to); }
