/* The checked forms of functions that write to a buffer, which clang's `__builtin___memcpy_chk` and its kin call.
   `room` is the size of the buffer, or SIZE_MAX if the compiler does not know it. */
#define _GNU_SOURCE
#include "../stdio/stream.h"
#include <stdio.h>
#include <string.h>

void __chk_fail(void) __attribute__((noreturn));

static size_t within(size_t room, size_t bytes) {
  if (bytes > room)
    __chk_fail();
  return bytes;
}

void *__memcpy_chk(void *to, const void *from, size_t n, size_t room) { return memcpy(to, from, within(room, n)); }
void *__memmove_chk(void *to, const void *from, size_t n, size_t room) { return memmove(to, from, within(room, n)); }
void *__mempcpy_chk(void *to, const void *from, size_t n, size_t room) { return mempcpy(to, from, within(room, n)); }
void *__memset_chk(void *to, int byte, size_t n, size_t room) { return memset(to, byte, within(room, n)); }
char *__strncpy_chk(char *to, const char *from, size_t n, size_t room) { return strncpy(to, from, within(room, n)); }
char *__stpncpy_chk(char *to, const char *from, size_t n, size_t room) { return stpncpy(to, from, within(room, n)); }
size_t __strlcpy_chk(char *to, const char *from, size_t n, size_t room) { return strlcpy(to, from, within(room, n)); }
size_t __strlcat_chk(char *to, const char *from, size_t n, size_t room) { return strlcat(to, from, within(room, n)); }

void *__memccpy_chk(void *to, const void *from, int last, size_t n, size_t room) {
  return memccpy(to, from, last, within(room, n));
}

char *__strcpy_chk(char *to, const char *from, size_t room) { return memcpy(to, from, within(room, strlen(from) + 1)); }

char *__stpcpy_chk(char *to, const char *from, size_t room) {
  within(room, strlen(from) + 1);
  return stpcpy(to, from);
}

char *__strcat_chk(char *to, const char *from, size_t room) {
  within(room, strlen(to) + strlen(from) + 1);
  return strcat(to, from);
}

char *__strncat_chk(char *to, const char *from, size_t n, size_t room) {
  within(room, strlen(to) + strnlen(from, n) + 1);
  return strncat(to, from, n);
}

int __vsprintf_chk(char *to, int level, size_t room, const char *format, va_list arguments) {
  int count = vsnprintf(to, room, format, arguments);
  within(room, count + 1u);
  return count;
}

int __vsnprintf_chk(char *to, size_t n, int level, size_t room, const char *format, va_list arguments) {
  return vsnprintf(to, within(room, n), format, arguments);
}

int __sprintf_chk(char *to, int level, size_t room, const char *format, ...) {
  WITH_ARGUMENTS(__vsprintf_chk(to, level, room, format, arguments));
}

int __snprintf_chk(char *to, size_t n, int level, size_t room, const char *format, ...) {
  WITH_ARGUMENTS(__vsnprintf_chk(to, n, level, room, format, arguments));
}

int __vprintf_chk(int level, const char *format, va_list arguments) { return vprintf(format, arguments); }
int __vfprintf_chk(FILE *file, int level, const char *format, va_list list) { return vfprintf(file, format, list); }
int __printf_chk(int level, const char *format, ...) { WITH_ARGUMENTS(vprintf(format, arguments)); }
int __fprintf_chk(FILE *file, int level, const char *format, ...) { WITH_ARGUMENTS(vfprintf(file, format, arguments)); }
