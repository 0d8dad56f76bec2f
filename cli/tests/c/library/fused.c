/* `fma` rounds once, so it gives the error of a product exactly. */
#include <math.h>

#include "../show.h"

static const volatile double doubles[] = {0, -0.0, 0.1, -3, 1 + 0x1p-52, 1e-310, -1e-160, 1.7e308, INFINITY, NAN};
static const volatile float floats[] = {0, -0.0f, 0.1f, -3, 1 + 0x1p-23f, 1e-40f, -1e-20f, 3e38f, INFINITY, NAN};

int main(void) {
    SHOW_PAIRS(double, doubles, 1, fma(a, b, -(a * b)));
    SHOW_PAIRS(double, doubles, 1, fma(a, b, -a));
    SHOW_PAIRS(double, doubles, 1, fma(a, a, b));
    SHOW_PAIRS(float, floats, 1, fmaf(a, b, -(a * b)));
    SHOW_PAIRS(float, floats, 1, fmaf(a, b, -a));
    SHOW_PAIRS(float, floats, 1, fmaf(a, a, b));
    return 0;
}
