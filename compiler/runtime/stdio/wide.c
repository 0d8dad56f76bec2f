/* Wide-character streams. In the C locale a character is one byte, so the narrow functions do the work. */
#include "stream.h"
#include <errno.h>
#include <stdio.h>
#include <wchar.h>

#undef getwc
#undef putwc

wint_t fputwc(wchar_t c, FILE *stream) { return is_byte(c) ? (wint_t)fputc(c, stream) : (errno = EILSEQ, WEOF); }
wint_t putwc(wchar_t c, FILE *stream) { return fputwc(c, stream); }
wint_t putwchar(wchar_t c) { return fputwc(c, stdout); }
int fwide(FILE *stream, int orientation) { return orientation; }

int fputws(const wchar_t *text, FILE *stream) {
  while (*text)
    if (fputwc(*text++, stream) == WEOF)
      return EOF;
  return 1;
}

/* EOF converts to WEOF, and back. */
wint_t fgetwc(FILE *stream) { return fgetc(stream); }
wint_t getwc(FILE *stream) { return fgetwc(stream); }
wint_t getwchar(void) { return fgetwc(stdin); }
wint_t ungetwc(wint_t c, FILE *stream) { return is_byte(c) ? ungetc(c, stream) : EOF; }

wchar_t *fgetws(wchar_t *to, int room, FILE *stream) {
  int count = 0, c = 0;
  while (count < room - 1 && c != '\n' && (c = fgetc(stream)) != EOF)
    to[count++] = c;
  if (room <= 0 || (c == EOF && (!count || !feof(stream))))
    return NULL;
  to[count] = 0;
  return to;
}
