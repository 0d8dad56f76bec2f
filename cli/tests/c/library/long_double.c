/* `long double` through calls and the library, with values that are exact in `double`. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "../show.h"

static NOINLINE long double weigh(long double first, int count, ...) {
    va_list list;
    va_start(list, count);
    while (count--) first = 2 * first + va_arg(list, long double) + va_arg(list, int);
    va_end(list);
    return first;
}

int main(void) {
    volatile long double x = 6.25L;
    long double (*volatile floored)(long double) = floorl;
    SHOW((double)weigh(x, 2, x, 1, 0.5L, 2));
    SHOW((double)(sqrtl(x) + 4 * floored(x) + 16 * fabsl(-x) + 256 * fmodl(x, 4) + ldexpl(x, 20) + fmal(x, x, x)));
    SHOW((double)strtold("-1.5e2", 0));
    printf("%Lf %d\n", x, 7);
    return 0;
}
