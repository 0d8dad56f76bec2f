#include <stdio.h>
#include <wchar.h>

typedef unsigned unit;
#define ENGINE __tram_scan_wide
#define NEVER __tram_scan_wide_never
#include "scan.h"

int vswscanf(const wchar_t *text, const wchar_t *format, va_list arguments) { return SCAN(BEFORE_C23); }
int swscanf(const wchar_t *text, const wchar_t *format, ...) { WITH_ARGUMENTS(SCAN(BEFORE_C23)); }
int __tram_c23_vswscanf(const wchar_t *text, const wchar_t *format, va_list arguments) { return SCAN(SINCE_C23); }
int __tram_c23_swscanf(const wchar_t *text, const wchar_t *format, ...) { WITH_ARGUMENTS(SCAN(SINCE_C23)); }
