#ifndef _SSP_STDIO_H_
#define _SSP_STDIO_H_

#include <ssp/ssp.h>

/* With a level of 0, LLVM would turn these into calls of an `sprintf` that is not cut down. */
#define sprintf(to, ...) __builtin___sprintf_chk(to, 1, __tram_string_room(to), __VA_ARGS__)
#define snprintf(to, n, ...) __builtin___snprintf_chk(to, n, 1, __tram_string_room(to), __VA_ARGS__)

__TRAM_FORTIFIED int vsprintf(char *__restrict __to, const char *__restrict __format, __gnuc_va_list __list) {
  return __builtin___vsprintf_chk(__to, 1, __tram_string_room(__to), __format, __list);
}

__TRAM_FORTIFIED int vsnprintf(char *__restrict __to, size_t __n, const char *__restrict __format,
                               __gnuc_va_list __list) {
  return __builtin___vsnprintf_chk(__to, __n, 1, __tram_string_room(__to), __format, __list);
}

#endif
