typedef char unit;
#define ENGINE __tram_print
#define NEVER __tram_print_never
#include "print.h"

int vprintf(const char *format, va_list arguments) { return print(stdout, format, arguments); }
int vfprintf(FILE *stream, const char *format, va_list arguments) { return print(stream, format, arguments); }
int vsprintf(char *to, const char *format, va_list arguments) { return print_to(to, SIZE_MAX, format, arguments); }
int vsnprintf(char *to, size_t room, const char *format, va_list arguments) {
  return print_to(to, room, format, arguments);
}

int printf(const char *format, ...) { WITH_ARGUMENTS(print(stdout, format, arguments)); }
int fprintf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(print(stream, format, arguments)); }
int sprintf(char *to, const char *format, ...) { WITH_ARGUMENTS(print_to(to, SIZE_MAX, format, arguments)); }
int snprintf(char *to, size_t room, const char *format, ...) { WITH_ARGUMENTS(print_to(to, room, format, arguments)); }

/* newlib's forms without floats. Here those cost nothing unless a format has them, so these are the same. */
int viprintf(const char *format, va_list arguments) { return print(stdout, format, arguments); }
int vfiprintf(FILE *stream, const char *format, va_list arguments) { return print(stream, format, arguments); }
int vsiprintf(char *to, const char *format, va_list arguments) { return print_to(to, SIZE_MAX, format, arguments); }
int vsniprintf(char *to, size_t room, const char *format, va_list arguments) {
  return print_to(to, room, format, arguments);
}

int iprintf(const char *format, ...) { WITH_ARGUMENTS(print(stdout, format, arguments)); }
int fiprintf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(print(stream, format, arguments)); }
int siprintf(char *to, const char *format, ...) { WITH_ARGUMENTS(print_to(to, SIZE_MAX, format, arguments)); }
int sniprintf(char *to, size_t room, const char *format, ...) { WITH_ARGUMENTS(print_to(to, room, format, arguments)); }
