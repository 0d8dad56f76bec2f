#include "stream.h"
#include <stdio.h>
#include <stdlib.h>

int vasprintf(char **text, const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int count = vsnprintf(NULL, 0, format, arguments);
  *text = count < 0 ? NULL : malloc(count + 1u);
  count = *text ? vsnprintf(*text, count + 1u, format, again) : -1;
  va_end(again);
  return count;
}

int asprintf(char **text, const char *format, ...) { WITH_ARGUMENTS(vasprintf(text, format, arguments)); }
int vasiprintf(char **text, const char *format, va_list arguments) { return vasprintf(text, format, arguments); }
int asiprintf(char **text, const char *format, ...) { WITH_ARGUMENTS(vasprintf(text, format, arguments)); }
