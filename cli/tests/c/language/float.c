/* IEEE arithmetic, comparisons and conversions of `float`, with zeros, subnormals, infinities and NaN. */
#include "../show.h"

#include <float.h>

static const volatile float values[] = {
    0.0f, -0.0f, 1.0f, -1.5f, 0.1f, 3e9f, 1 + FLT_EPSILON, FLT_MIN, 3 * FLT_TRUE_MIN, FLT_MAX,
    -__builtin_inff(), __builtin_nanf(""),
};

static const volatile uint64_t integers[] = {
    0, 1, 0x1000001, 0x80000000, 0x20000000000001, INT64_MAX, 0x8000008000000001, UINT64_MAX,
};

int main(void) {
    SHOW_PAIRS(float, values, 1, a + b);
    SHOW_PAIRS(float, values, 1, a - b);
    SHOW_PAIRS(float, values, 1, a * b);
    SHOW_PAIRS(float, values, 1, a / b);
    SHOW_PAIRS(float, values, 1, (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a > b) + 16 * (a >= b) + 32 * (a != b));
    SHOW_PAIRS(float, values, 1, __builtin_isunordered(a, b) + 2 * __builtin_islessgreater(a, b));
    SHOW_PAIRS(float, values, !(a >= b), a < 1 ? -a : __builtin_copysignf(a, b));
    SHOW_EACH(float, values, 1, __builtin_fpclassify(1, 2, 3, 4, 5, a));
    SHOW_EACH(float, values, __builtin_fabsf(a) < 2e9f, (int32_t)a);
    SHOW_EACH(float, values, a > -1 && a < 4e9f, (uint32_t)a);
    SHOW_EACH(float, values, __builtin_fabsf(a) < 4e9f, (int64_t)(a * -1e9f));
    SHOW_EACH(float, values, a >= 0 && a < 4e9f, (uint64_t)(a * 4e9f));
    SHOW_EACH(float, values, 1, (double)a);
    SHOW_EACH(int32_t, integers, 1, (float)a);
    SHOW_EACH(uint32_t, integers, 1, (float)a);
    SHOW_EACH(int64_t, integers, 1, (float)a);
    SHOW_EACH(uint64_t, integers, 1, (float)a);
    return 0;
}
