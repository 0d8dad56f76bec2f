/* Wide-character text. In the C locale a character is one byte, so the narrow functions do the work. */
#include "format.h"
#include <errno.h>
#include <stdio.h>
#include <uchar.h>
#include <wchar.h>

#undef getwc
#undef getwchar
#undef putwc
#undef putwchar

static int is_byte(wint_t c) { return c < 256 || (errno = EILSEQ, 0); }

static int narrow(char *to, const wchar_t *from) {
  for (; is_byte(*from); to++, from++)
    if (!(*to = *from))
      return 1;
  return 0;
}

wint_t fputwc(wchar_t c, FILE *stream) { return is_byte(c) ? fputc(c, stream) : WEOF; }
wint_t putwc(wchar_t c, FILE *stream) { return fputwc(c, stream); }
wint_t putwchar(wchar_t c) { return fputwc(c, stdout); }
int fwide(FILE *stream, int orientation) { return orientation; }

int fputws(const wchar_t *text, FILE *stream) {
  while (*text)
    if (fputwc(*text++, stream) == WEOF)
      return EOF;
  return 1;
}

int vwprintf(const wchar_t *format, va_list arguments) {
  char bytes[wcslen(format) + 1];
  return narrow(bytes, format) ? vprintf(bytes, arguments) : -1;
}

/* The text is written as bytes, then widened in place from its end. */
int vswprintf(wchar_t *to, size_t room, const wchar_t *format, va_list arguments) {
  char bytes[wcslen(format) + 1];
  if (!room || !narrow(bytes, format))
    return -1;
  size_t count = vsnprintf((char *)to, room, bytes, arguments);
  for (size_t left = count < room ? count + 1 : room; left--;)
    to[left] = ((unsigned char *)to)[left];
  return count < room ? count : -1;
}

int vswscanf(const wchar_t *text, const wchar_t *format, va_list arguments) {
  char text_bytes[wcslen(text) + 1], format_bytes[wcslen(format) + 1];
  return narrow(text_bytes, text) && narrow(format_bytes, format) ? vsscanf(text_bytes, format_bytes, arguments) : EOF;
}

int vfwprintf(FILE *stream, const wchar_t *format, va_list arguments) { return vwprintf(format, arguments); }
int wprintf(const wchar_t *format, ...) { WITH_ARGUMENTS(vwprintf(format, arguments)); }
int fwprintf(FILE *stream, const wchar_t *format, ...) { WITH_ARGUMENTS(vwprintf(format, arguments)); }
int swscanf(const wchar_t *text, const wchar_t *format, ...) { WITH_ARGUMENTS(vswscanf(text, format, arguments)); }
int swprintf(wchar_t *to, size_t room, const wchar_t *format, ...) {
  WITH_ARGUMENTS(vswprintf(to, room, format, arguments));
}

/* Input is always at its end. */
wint_t fgetwc(FILE *stream) { return WEOF; }
wint_t getwc(FILE *stream) { return WEOF; }
wint_t getwchar(void) { return WEOF; }
wint_t ungetwc(wint_t c, FILE *stream) { return WEOF; }
wchar_t *fgetws(wchar_t *to, int room, FILE *stream) { return NULL; }
int wscanf(const wchar_t *format, ...) { return EOF; }
int fwscanf(FILE *stream, const wchar_t *format, ...) { return EOF; }
int vwscanf(const wchar_t *format, va_list arguments) { return EOF; }
int vfwscanf(FILE *stream, const wchar_t *format, va_list arguments) { return EOF; }

size_t c32rtomb(char *to, char32_t c, mbstate_t *state) { return wcrtomb(to, c, state); }
size_t c16rtomb(char *to, char16_t c, mbstate_t *state) { return wcrtomb(to, c, state); }

size_t mbrtoc32(char32_t *to, const char *text, size_t length, mbstate_t *state) {
  return mbrtowc((wchar_t *)to, text, length, state);
}

size_t mbrtoc16(char16_t *to, const char *text, size_t length, mbstate_t *state) {
  wchar_t c;
  size_t used = mbrtowc(&c, text, length, state);
  if (to && text && used <= 1)
    *to = c;
  return used;
}
