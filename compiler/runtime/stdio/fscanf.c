typedef unsigned char unit;
#define ENGINE __tram_scan_stream
#define NEVER __tram_scan_stream_never
#include "scan_stream.h"

int vfscanf(FILE *stream, const char *format, va_list arguments) { return SCAN(stream, BEFORE_C23); }
int vscanf(const char *format, va_list arguments) { return SCAN(stdin, BEFORE_C23); }
int fscanf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(SCAN(stream, BEFORE_C23)); }
int scanf(const char *format, ...) { WITH_ARGUMENTS(SCAN(stdin, BEFORE_C23)); }

int __tram_c23_vfscanf(FILE *stream, const char *format, va_list arguments) { return SCAN(stream, SINCE_C23); }
int __tram_c23_vscanf(const char *format, va_list arguments) { return SCAN(stdin, SINCE_C23); }
int __tram_c23_fscanf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(SCAN(stream, SINCE_C23)); }
int __tram_c23_scanf(const char *format, ...) { WITH_ARGUMENTS(SCAN(stdin, SINCE_C23)); }

int vfiscanf(FILE *stream, const char *format, va_list arguments) { return SCAN(stream, BEFORE_C23); }
int viscanf(const char *format, va_list arguments) { return SCAN(stdin, BEFORE_C23); }
int fiscanf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(SCAN(stream, BEFORE_C23)); }
int iscanf(const char *format, ...) { WITH_ARGUMENTS(SCAN(stdin, BEFORE_C23)); }
