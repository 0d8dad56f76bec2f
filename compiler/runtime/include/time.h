/* newlib's, and what C11 and C23 add. */
#define _CLOCKS_PER_SEC_ 1000000
#include <newlib/time.h>

#ifndef _TRAM_TIME_H
#define _TRAM_TIME_H

#ifdef __cplusplus
extern "C" {
#endif

#if __ISO_C_VISIBLE >= 2011
#define TIME_UTC 1
int timespec_get(struct timespec *, int);
#endif

#if __TRAM_C23_VISIBLE
int timespec_getres(struct timespec *, int);
#endif

#if __TRAM_C23_VISIBLE || __MISC_VISIBLE
time_t timegm(struct tm *);
#endif

#if __POSIX_VISIBLE >= 199309
#define CLOCK_PROCESS_CPUTIME_ID ((clockid_t)2)
#define CLOCK_MONOTONIC ((clockid_t)4)
int clock_gettime(clockid_t, struct timespec *);
int clock_getres(clockid_t, struct timespec *);
#endif

#ifdef __cplusplus
}
#endif

#endif
