#ifndef _SSP_STRINGS_H_
#define _SSP_STRINGS_H_

#include <ssp/ssp.h>

#if __BSD_VISIBLE || __POSIX_VISIBLE <= 200112
__TRAM_FORTIFIED void bzero(void *__to, size_t __n) { __builtin_memset(__to, 0, __tram_within(__to, __n, 1)); }

__TRAM_FORTIFIED void bcopy(const void *__from, void *__to, size_t __n) {
  __builtin_memmove(__to, __from, __tram_within(__to, __n, 1));
}
#endif

#endif
