/* The forms of `scanf` that POSIX adds, and floats that are hard to round. */
#include <errno.h>
#include <stdlib.h>
#include <wchar.h>

#include "../show.h"

int main(void) {
    int first, second, used;
    SHOW(sscanf("1 2 3", "%2$d %*d %1$'d%3$n", &first, &second, &used));
    SHOW(100 * first + 10 * second + used);

    char *word, *pair;
    wchar_t *wide, letter, letters[4];
    SHOW(sscanf("long word]x ab", "%m[]a-w ]%2mc%mls", &word, &pair, &wide));
    puts(word);
    SHOW(pair[0] + pair[1] + wide[1] + wide[2]);
    SHOW(sscanf("xyz", "%C%S", &letter, letters) + letter + letters[1] + letters[2]);

    float single;
    SHOW(sscanf("0x1.8p1 1.25e2", "%a %4f", &single, &single));
    SHOW(single);
    SHOW(sscanf("0b11", "%i", &first) + first);

    static const char *const numbers[] = {"1.00000005960464477539062500000000000001", "0x1.00000100000000001p0",
                                          "3.4028235677973366e38", "0x1p1024", "2.4703282292062328e-324", "-1e-46",
                                          "9007199254740993", "1e+", "0x.p1", "-infinity", "nan(1)x"};
    for (int i = 0; i < COUNT(numbers); i++) {
        char *end;
        errno = 0;
        SHOW(strtod(numbers[i], &end));
        SHOW(2 * (end - numbers[i]) + (errno == ERANGE));
        SHOW(strtof(numbers[i], NULL));
    }
    return 0;
}
