/* newlib's short forms of these cannot measure a text, cut wide characters down, and make bytes above 127 negative. */
#include <stdlib.h>
#include <wchar.h>

int mbtowc(wchar_t *to, const char *text, size_t length) {
  return !text ? 0 : length ? mbrtowc(to, text, length, &(mbstate_t){0}) : -1;
}

size_t mbstowcs(wchar_t *to, const char *text, size_t room) { return mbsrtowcs(to, &text, room, &(mbstate_t){0}); }
size_t wcstombs(char *to, const wchar_t *text, size_t room) { return wcsrtombs(to, &text, room, &(mbstate_t){0}); }
