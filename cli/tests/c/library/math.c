/* math.h. Exact functions are compared bit for bit, the others to nine digits (four for `float`). */
#include <math.h>

#include "../show.h"

static const volatile double values[] = {-2.5, -0.3, 0.75, 1.5, 10.1};

static long long rounded(double value) { return llround(value * 1e9); }

int main(void) {
    SHOW_EACH(double, values, 1, floor(a) + 16 * ceil(a) + 256 * trunc(a) + 4096 * round(a) + 65536 * rint(a));
    SHOW_EACH(float, values, 1, floorf(a) + 16 * ceilf(a) + 256 * (float)lrintf(a));
    SHOW_EACH(double, values, 1, sqrt(a));
    SHOW_EACH(float, values, 1, sqrtf(a));
    SHOW(log2(OPAQUE(0x1p29)));
    SHOW_EACH(double, values, 1, ldexp(frexp(a, &(int){0}), 70) + modf(a, &(double){0}));
    SHOW_PAIRS(double, values, 1, fmod(a, b));
    SHOW_PAIRS(double, values, 1, fmin(a, b) - 2 * fmax(a, b));
    SHOW_EACH(double, values, 1, rounded(sin(a)) + 3 * rounded(cos(a)));
    SHOW_EACH(double, values, 1, rounded(tan(a)));
    SHOW_EACH(double, values, 1, rounded(atan2(a, -1)));
    SHOW_EACH(double, values, fabs(a) < 1, rounded(asin(a)) + 3 * rounded(acos(a)));
    SHOW_EACH(double, values, 1, rounded(exp(a / 4)) + 3 * rounded(tanh(a)));
    SHOW_EACH(double, values, a > 0, rounded(log(a)) + 3 * rounded(log10(a)) + 5 * rounded(log2(a)));
    SHOW_EACH(double, values, 1, rounded(pow(1.3, a)) + 3 * rounded(pow(2, a)) + 5 * rounded(pow(10, a / 8)));
    SHOW_EACH(double, values, 1, rounded(hypot(a, 2)) + 3 * rounded(cbrt(a)));
    SHOW_EACH(float, values, 1, lroundf(1e4f * sinf(a)) + lroundf(1e4f * expf(a / 8)) + lroundf(1e4f * powf(1.1f, a)));
    return 0;
}
