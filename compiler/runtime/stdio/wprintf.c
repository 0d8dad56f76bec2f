#include <stdio.h>
#include <wchar.h>

typedef wchar_t unit;
#define ENGINE __tram_print_wide
#define NEVER __tram_print_wide_never
#include "print.h"

int vwprintf(const wchar_t *format, va_list arguments) { return print(stdout, format, arguments); }
int vfwprintf(FILE *stream, const wchar_t *format, va_list arguments) { return print(stream, format, arguments); }

/* Unlike `vsnprintf`, it fails if the text does not fit. */
int vswprintf(wchar_t *to, size_t room, const wchar_t *format, va_list arguments) {
  int count = print_to(to, room, format, arguments);
  return count < 0 || count < room ? count : (errno = EOVERFLOW, -1);
}

int wprintf(const wchar_t *format, ...) { WITH_ARGUMENTS(print(stdout, format, arguments)); }
int fwprintf(FILE *stream, const wchar_t *format, ...) { WITH_ARGUMENTS(print(stream, format, arguments)); }
int swprintf(wchar_t *to, size_t room, const wchar_t *format, ...) {
  WITH_ARGUMENTS(vswprintf(to, room, format, arguments));
}
