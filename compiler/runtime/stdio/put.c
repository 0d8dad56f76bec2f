#include "stream.h"

int putchar(int c) { return put_byte(c, stdout) ? (unsigned char)c : EOF; }
int fputc(int c, FILE *stream) { return put_byte(c, stream) ? (unsigned char)c : EOF; }
int putc(int c, FILE *stream) { return fputc(c, stream); }

static inline int put_all(const char *text, FILE *stream) {
  for (int c; (c = (unsigned char)*text++);)
    if (!put_byte(c, stream))
      return 0;
  return 1;
}

int fputs(const char *text, FILE *stream) { return put_all(text, stream) ? 1 : EOF; }
int puts(const char *text) { return put_all(text, stdout) && put_byte('\n', stdout) ? 1 : EOF; }

size_t fwrite(const void *items, size_t each, size_t count, FILE *stream) {
  const unsigned char *byte = items;
  for (size_t item = 0; item < count; item++)
    for (size_t left = each; left; left--)
      if (!put_byte(*byte++, stream))
        return item;
  return each ? count : 0;
}

int fflush(FILE *stream) { return HAS_FILES ? __tram_flush_files(stream) : 0; }
