/* Numbers from text, and back. */
#include <errno.h>
#include <stdlib.h>

#include "../show.h"

/* POSIX has dropped these, and not every header has them. */
char *ecvt(double, int, int *, int *), *fcvt(double, int, int *, int *), *gcvt(double, int, char *);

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
    SHOW(strtol("0xg", &rest, OPAQUE(16)) + *rest);
    SHOW(strtol("-2147483649", NULL, OPAQUE(10)));
    SHOW(strtoull("-zz", NULL, OPAQUE(36)));

    char digits[32];
    int point, negative;
    puts(gcvt(-1234.5678, 6, digits));
    puts(ecvt(-0.012365, 3, &point, &negative));
    SHOW(10 * point + negative);
    puts(fcvt(0.00123, 4, &point, &negative));
    SHOW(10 * point + negative);

    int number;
    long long wide;
    char word[8];
    double fraction;
    SHOW(sscanf("12 abc,-5000000000 0.3", "%d %7[a-z],%lld %lf", &number, word, &wide, &fraction));
    SHOW(number + word[2] + wide);
    SHOW(fraction);
    return 0;
}
