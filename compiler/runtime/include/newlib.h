/* How newlib is configured here: one thread, the C locale, and `long double` the same as `double`. */
#ifndef __NEWLIB_H__
#define __NEWLIB_H__ 1

#define _WANT_IO_C99_FORMATS 1
#define _WANT_IO_LONG_LONG 1
#define _HAVE_LONG_DOUBLE 1
#define _LDBL_EQ_DBL 1
#define _MB_LEN_MAX 1
#define _REENT_GLOBAL_ATEXIT 1
#define _WANT_REENT_GLOBAL_STDIO_STREAMS 1
#define __SINGLE_THREAD__ 1

/* These enclose declarations, so that C++ can use them. */
#ifdef __cplusplus
#define __TRAM_BEGIN_C extern "C" {
#define __TRAM_END_C }
#else
#define __TRAM_BEGIN_C
#define __TRAM_END_C
#endif

/* Whether the headers declare what C23 adds to the library. */
#if __STDC_VERSION__ >= 202311L || defined _GNU_SOURCE || defined _ISOC23_SOURCE || defined _ISOC2X_SOURCE
#define __TRAM_C23_VISIBLE 1
#else
#define __TRAM_C23_VISIBLE 0
#endif

#endif
