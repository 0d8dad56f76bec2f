#include <stdio.h>

typedef unsigned char unit;
#define ENGINE __tram_scan
#define NEVER __tram_scan_never
#include "scan.h"

int vsscanf(const char *text, const char *format, va_list arguments) { return SCAN(BEFORE_C23); }
int sscanf(const char *text, const char *format, ...) { WITH_ARGUMENTS(SCAN(BEFORE_C23)); }
int __tram_c23_vsscanf(const char *text, const char *format, va_list arguments) { return SCAN(SINCE_C23); }
int __tram_c23_sscanf(const char *text, const char *format, ...) { WITH_ARGUMENTS(SCAN(SINCE_C23)); }
int vsiscanf(const char *text, const char *format, va_list arguments) { return SCAN(BEFORE_C23); }
int siscanf(const char *text, const char *format, ...) { WITH_ARGUMENTS(SCAN(BEFORE_C23)); }
