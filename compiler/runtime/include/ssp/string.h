#ifndef _SSP_STRING_H_
#define _SSP_STRING_H_

#include <ssp/ssp.h>

__TRAM_FORTIFIED void *memcpy(void *__restrict __to, const void *__restrict __from, size_t __n) {
  return __builtin_memcpy(__to, __from, __tram_within(__to, __n, 1));
}

__TRAM_FORTIFIED void *memmove(void *__to, const void *__from, size_t __n) {
  return __builtin_memmove(__to, __from, __tram_within(__to, __n, 1));
}

__TRAM_FORTIFIED void *memset(void *__to, int __byte, size_t __n) {
  return __builtin_memset(__to, __byte, __tram_within(__to, __n, 1));
}

__TRAM_FORTIFIED char *strcpy(char *__restrict __to, const char *__restrict __from) {
  return __builtin___strcpy_chk(__to, __from, __tram_string_room(__to));
}

__TRAM_FORTIFIED char *strcat(char *__restrict __to, const char *__restrict __from) {
  return __builtin___strcat_chk(__to, __from, __tram_string_room(__to));
}

__TRAM_FORTIFIED char *strncpy(char *__restrict __to, const char *__restrict __from, size_t __n) {
  return __builtin___strncpy_chk(__to, __from, __n, __tram_string_room(__to));
}

__TRAM_FORTIFIED char *strncat(char *__restrict __to, const char *__restrict __from, size_t __n) {
  return __builtin___strncat_chk(__to, __from, __n, __tram_string_room(__to));
}

#if __POSIX_VISIBLE >= 200809
__TRAM_FORTIFIED char *stpcpy(char *__restrict __to, const char *__restrict __from) {
  return __builtin___stpcpy_chk(__to, __from, __tram_string_room(__to));
}

__TRAM_FORTIFIED char *stpncpy(char *__restrict __to, const char *__restrict __from, size_t __n) {
  return __builtin___stpncpy_chk(__to, __from, __n, __tram_string_room(__to));
}
#endif

#if __GNU_VISIBLE
__TRAM_FORTIFIED void *mempcpy(void *__to, const void *__from, size_t __n) {
  return __builtin_mempcpy(__to, __from, __tram_within(__to, __n, 1));
}
#endif

#endif
