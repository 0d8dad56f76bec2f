/* newlib's, and what C23 adds. */
#include <newlib/string.h>

#ifndef _TRAM_STRING_H
#define _TRAM_STRING_H

#if __TRAM_C23_VISIBLE
__TRAM_BEGIN_C
void *memccpy(void *__restrict, const void *__restrict, int, size_t);
void *memset_explicit(void *, int, size_t);
char *strdup(const char *);
char *strndup(const char *, size_t);
__TRAM_END_C
#endif

#endif
