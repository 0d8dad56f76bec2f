#include "format.h"
#include <stdlib.h>

const char *__tram_scan_float(const char *text, size_t width, void *to, int is_double) {
  size_t length = 0;
  while (length < width && text[length] > ' ')
    length++;
  char field[length + 1], *end;
  __builtin_memcpy(field, text, length);
  field[length] = 0;
  double value = is_double ? strtod(field, &end) : strtof(field, &end);
  if (end == field)
    return NULL;
  if (to && is_double)
    *(double *)to = value;
  else if (to)
    *(float *)to = value;
  return text + (end - field);
}
