/* Every 64-bit operator on edge values. */
#include "../show.h"

static const volatile uint64_t values[] = {
    0, 1, 32, 45, 0xffffffff, 0x123456789abcdef0, INT64_MAX, 0x8000000000000000, UINT64_MAX,
};

int main(void) {
    SHOW_PAIRS(uint64_t, values, 1, a + b);
    SHOW_PAIRS(uint64_t, values, 1, a - b);
    SHOW_PAIRS(uint64_t, values, 1, a * b);
    SHOW_PAIRS(uint64_t, values, b, a / b);
    SHOW_PAIRS(uint64_t, values, b, a % b);
    SHOW_PAIRS(int64_t, values, b && (b != -1 || a != INT64_MIN), a / b);
    SHOW_PAIRS(int64_t, values, b && (b != -1 || a != INT64_MIN), a % b);
    SHOW_PAIRS(uint64_t, values, 1, a << (b & 63));
    SHOW_PAIRS(uint64_t, values, 1, a >> (b & 63));
    SHOW_PAIRS(int64_t, values, 1, a >> (b & 63));
    SHOW_PAIRS(uint64_t, values, 1, a << (b & 63) | a >> (-b & 63));
    SHOW_PAIRS(int64_t, values, 1, (a < b) + 2 * (a <= b) + 4 * (a == b));
    SHOW_PAIRS(uint64_t, values, 1, a >= b ? a : ~b);
    SHOW_PAIRS(int32_t, values, 1, (int64_t)a * b);
    SHOW_PAIRS(uint32_t, values, 1, (uint64_t)a * b >> 32);
    SHOW_EACH(int64_t, values, 1, a / 1000 + a % 7 + (a >> 40));
    SHOW_EACH(uint64_t, values, 1, a / 10 + a % 3 + (a << 33) + -a);
    return 0;
}
