#include <wchar.h>

typedef unsigned unit;
#define ENGINE __tram_scan_stream_wide
#define NEVER __tram_scan_stream_wide_never
#include "scan_stream.h"

int vfwscanf(FILE *stream, const wchar_t *format, va_list arguments) { return SCAN(stream, BEFORE_C23); }
int vwscanf(const wchar_t *format, va_list arguments) { return SCAN(stdin, BEFORE_C23); }
int fwscanf(FILE *stream, const wchar_t *format, ...) { WITH_ARGUMENTS(SCAN(stream, BEFORE_C23)); }
int wscanf(const wchar_t *format, ...) { WITH_ARGUMENTS(SCAN(stdin, BEFORE_C23)); }

int __tram_c23_vfwscanf(FILE *stream, const wchar_t *format, va_list arguments) { return SCAN(stream, SINCE_C23); }
int __tram_c23_vwscanf(const wchar_t *format, va_list arguments) { return SCAN(stdin, SINCE_C23); }
int __tram_c23_fwscanf(FILE *stream, const wchar_t *format, ...) { WITH_ARGUMENTS(SCAN(stream, SINCE_C23)); }
int __tram_c23_wscanf(const wchar_t *format, ...) { WITH_ARGUMENTS(SCAN(stdin, SINCE_C23)); }
