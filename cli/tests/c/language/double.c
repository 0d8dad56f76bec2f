/* IEEE arithmetic, comparisons and conversions of `double`, with zeros, subnormals, infinities and NaN. */
#include "../show.h"

#include <float.h>

static const volatile double values[] = {
    0.0, -0.0, 1.0, -1.5, 0.1, 3e9, 1 + DBL_EPSILON, DBL_MIN, 3 * DBL_TRUE_MIN, DBL_MAX,
    -__builtin_inf(), __builtin_nan(""),
};

static const volatile uint64_t integers[] = {
    0, 1, 0x1000001, 0x80000000, 0x20000000000001, INT64_MAX, 0x8000008000000001, UINT64_MAX,
};

int main(void) {
    SHOW_PAIRS(double, values, 1, a + b);
    SHOW_PAIRS(double, values, 1, a - b);
    SHOW_PAIRS(double, values, 1, a * b);
    SHOW_PAIRS(double, values, 1, a / b);
    SHOW_PAIRS(double, values, 1, (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a > b) + 16 * (a >= b) + 32 * (a != b));
    SHOW_PAIRS(double, values, 1, __builtin_isunordered(a, b) + 2 * __builtin_islessgreater(a, b));
    SHOW_PAIRS(double, values, !(a >= b), a < 1 ? -a : __builtin_copysign(a, b));
    SHOW_EACH(double, values, 1, __builtin_fpclassify(1, 2, 3, 4, 5, a));
    SHOW_EACH(double, values, __builtin_fabs(a) < 2e9, (int32_t)a);
    SHOW_EACH(double, values, a > -1 && a < 4e9, (uint32_t)a);
    SHOW_EACH(double, values, __builtin_fabs(a) < 4e9, (int64_t)(a * -1e9));
    SHOW_EACH(double, values, a >= 0 && a < 4e9, (uint64_t)(a * 4e9));
    SHOW_EACH(double, values, 1, (float)a);
    SHOW_EACH(int32_t, integers, 1, (double)a);
    SHOW_EACH(uint32_t, integers, 1, (double)a);
    SHOW_EACH(int64_t, integers, 1, (double)a);
    SHOW_EACH(uint64_t, integers, 1, (double)a);
    return 0;
}
