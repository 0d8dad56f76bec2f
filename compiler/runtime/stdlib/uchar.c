/* In the C locale a character is one byte. Only those of ASCII have a form in UTF-8. */
#include <errno.h>
#include <uchar.h>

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

size_t c8rtomb(char *to, unsigned char c, mbstate_t *state) {
  return !to || c < 128 ? wcrtomb(to, c, state) : (errno = EILSEQ, -1);
}

size_t mbrtoc8(unsigned char *to, const char *text, size_t length, mbstate_t *state) {
  wchar_t c;
  size_t used = mbrtowc(&c, text, length, state);
  if (!text || used > 1)
    return used;
  if (c >= 128)
    return errno = EILSEQ, -1;
  if (to)
    *to = c;
  return used;
}
