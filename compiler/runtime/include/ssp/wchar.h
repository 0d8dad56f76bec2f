#ifndef _SSP_WCHAR_H_
#define _SSP_WCHAR_H_

#include <ssp/ssp.h>

__TRAM_FORTIFIED wchar_t *wmemcpy(wchar_t *__restrict __to, const wchar_t *__restrict __from, size_t __n) {
  return __builtin_wmemcpy(__to, __from, __tram_within(__to, __n, sizeof(wchar_t)));
}

__TRAM_FORTIFIED wchar_t *wmemmove(wchar_t *__to, const wchar_t *__from, size_t __n) {
  return __builtin_wmemmove(__to, __from, __tram_within(__to, __n, sizeof(wchar_t)));
}

#endif
