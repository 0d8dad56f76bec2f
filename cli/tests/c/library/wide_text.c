/* Wide characters, in the C locale. */
#include <stdlib.h>
#include <uchar.h>
#include <wchar.h>
#include <wctype.h>

#include "../show.h"

int main(void) {
    wchar_t text[24], word[8];
    int number;
    SHOW(swprintf(text, COUNT(text), L"%ls %-4s%03d%lc", L"wide", "ab", OPAQUE(7), (wint_t)L'!'));
    printf("[%ls] [%7.2ls]\n", text, text);
    SHOW(swscanf(text, L"%ls ab %d", word, &number) + 10 * number + 100 * wcslen(word));
    SHOW(swprintf(text, 4, L"%d", OPAQUE(12345)));
    SHOW(wcscmp(word, L"wide") + towupper((wint_t)word[0]) + wcstol(L" 0x1f", NULL, OPAQUE(0)));
    SHOW(mbstowcs(text, "bytes", COUNT(text)) + (size_t)text[4]);
    SHOW(mbstowcs(NULL, "four", 0) + 10 * wcstombs(NULL, L"three", 0));
    SHOW(wcstombs((char[4]){0}, L"\u20ac", 4));

    /* Between wide texts, nothing has to fit a byte. */
    SHOW(swprintf(text, COUNT(text), L"\u20ac%2$ls%1$3lc", (wint_t)L'\u03b1', L"\u03b2\u03b3"));
    SHOW(wcscmp(text, L"\u20ac\u03b2\u03b3  \u03b1"));
    SHOW(swscanf(text, L"\u20ac%l[\u03b2-\u03c9]", word) + wcscmp(word, L"\u03b2\u03b3"));

    char32_t character;
    SHOW(mbrtoc32(&character, "z", 1, &(mbstate_t){0}) + character);
    return 0;
}
