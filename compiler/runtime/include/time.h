/* newlib's, and what C11 and C23 add. */
#include <newlib/time.h>

#ifndef _TRAM_TIME_H
#define _TRAM_TIME_H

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

#endif
