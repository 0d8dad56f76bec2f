typedef char unit;
#define ENGINE __tram_print
#define NEVER __tram_print_never
#include "print.h"
#include <stdio.h>

int vprintf(const char *format, va_list arguments) { return print(format, arguments); }
int vfprintf(FILE *stream, const char *format, va_list arguments) { return print(format, arguments); }
int vsprintf(char *to, const char *format, va_list arguments) { return print_to(to, SIZE_MAX, format, arguments); }
int vsnprintf(char *to, size_t room, const char *format, va_list arguments) {
  return print_to(to, room, format, arguments);
}

int printf(const char *format, ...) { WITH_ARGUMENTS(print(format, arguments)); }
int fprintf(FILE *stream, const char *format, ...) { WITH_ARGUMENTS(print(format, arguments)); }
int sprintf(char *to, const char *format, ...) { WITH_ARGUMENTS(print_to(to, SIZE_MAX, format, arguments)); }
int snprintf(char *to, size_t room, const char *format, ...) { WITH_ARGUMENTS(print_to(to, room, format, arguments)); }

/* Only standard output and standard error are open. */
int vdprintf(int descriptor, const char *format, va_list arguments) {
  return descriptor == 1 || descriptor == 2 ? print(format, arguments) : (errno = EBADF, -1);
}

int dprintf(int descriptor, const char *format, ...) { WITH_ARGUMENTS(vdprintf(descriptor, format, arguments)); }

/* The names by which newlib calls them. */
int siprintf(char *to, const char *format, ...) { WITH_ARGUMENTS(print_to(to, SIZE_MAX, format, arguments)); }
int sniprintf(char *to, size_t room, const char *format, ...) { WITH_ARGUMENTS(print_to(to, room, format, arguments)); }
