#include "stream.h"
#include <stdio.h>

int putchar(int c) {
  emit(c);
  return (unsigned char)c;
}

int fputc(int c, FILE *stream) {
  emit(c);
  return (unsigned char)c;
}

int putc(int c, FILE *stream) { return fputc(c, stream); }

static inline void emit_all(const char *text) {
  for (int c; (c = (unsigned char)*text++);)
    emit(c);
}

int fputs(const char *text, FILE *stream) {
  emit_all(text);
  return 1;
}

int puts(const char *text) {
  emit_all(text);
  emit('\n');
  return 1;
}

size_t fwrite(const void *items, size_t each, size_t count, FILE *stream) {
  const unsigned char *byte = items;
  for (size_t item = 0; item < count; item++)
    for (size_t left = each; left; left--)
      emit(*byte++);
  return each ? count : 0;
}

int fflush(FILE *stream) { return 0; }
