/* Numbers from text. */
#include <errno.h>
#include <stdlib.h>

#include "../show.h"

int main(void) {
    const char *volatile text = "  -0x1f 077 99999999999 2.5e-3x";
    char *rest;
    SHOW(strtol(text, &rest, 0));
    SHOW(strtoul(rest, &rest, 0));
    SHOW(strtoll(rest, NULL, 10));
    errno = 0;
    SHOW(strtol(rest, &rest, 10));
    SHOW(errno == ERANGE);
    SHOW(strtof(rest, NULL));
    SHOW(strtod(rest, &rest));
    SHOW(*rest);
    SHOW(atoi(text + 7) + atol(text + 8));
    SHOW(atof("1.7976931348623157e308"));

    int number;
    long long wide;
    char word[8];
    double fraction;
    SHOW(sscanf("12 abc,-5000000000 0.3", "%d %7[a-z],%lld %lf", &number, word, &wide, &fraction));
    SHOW(number + word[2] + wide);
    SHOW(fraction);
    return 0;
}
