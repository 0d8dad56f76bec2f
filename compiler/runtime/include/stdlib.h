/* newlib's, and what C23 adds. */
#include <newlib/stdlib.h>

#ifndef _TRAM_STDLIB_H
#define _TRAM_STDLIB_H

#if __TRAM_C23_VISIBLE
__TRAM_BEGIN_C
void free_sized(void *, size_t);
void free_aligned_sized(void *, size_t, size_t);
int strfromd(char *__restrict, size_t, const char *__restrict, double);
int strfromf(char *__restrict, size_t, const char *__restrict, float);
int strfroml(char *__restrict, size_t, const char *__restrict, long double);
__TRAM_END_C

static __inline__ size_t memalignment(const void *__address) { return (size_t)__address & -(size_t)__address; }
#endif

#if __STDC_VERSION__ >= 202311L
#pragma redefine_extname strtol __tram_c23_strtol
#pragma redefine_extname strtoul __tram_c23_strtoul
#pragma redefine_extname strtoll __tram_c23_strtoll
#pragma redefine_extname strtoull __tram_c23_strtoull
#endif

#endif
