/* Wide-character streams. In the C locale a character is one byte, so the narrow functions do the work. */
#include "stream.h"
#include <errno.h>
#include <stdio.h>
#include <wchar.h>

#undef getwc
#undef getwchar
#undef putwc
#undef putwchar

wint_t fputwc(wchar_t c, FILE *stream) { return is_byte(c) ? fputc(c, stream) : (errno = EILSEQ, WEOF); }
wint_t putwc(wchar_t c, FILE *stream) { return fputwc(c, stream); }
wint_t putwchar(wchar_t c) { return fputwc(c, stdout); }
int fwide(FILE *stream, int orientation) { return orientation; }

int fputws(const wchar_t *text, FILE *stream) {
  while (*text)
    if (fputwc(*text++, stream) == WEOF)
      return EOF;
  return 1;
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
