/* Every 32-bit operator on edge values, with variable and constant operands. */
#include "../show.h"

static const volatile uint32_t values[] = {
    0, 1, 7, 31, 0x8000, 0x12345678, 0x7fffffff, 0x80000000, 0xfffffff9, 0xffffffff,
};

int main(void) {
    SHOW_PAIRS(uint32_t, values, 1, a + b);
    SHOW_PAIRS(uint32_t, values, 1, a - b);
    SHOW_PAIRS(uint32_t, values, 1, a * b);
    SHOW_PAIRS(uint32_t, values, b, a / b);
    SHOW_PAIRS(uint32_t, values, b, a % b);
    SHOW_PAIRS(int32_t, values, b && (b != -1 || a != INT32_MIN), a / b);
    SHOW_PAIRS(int32_t, values, b && (b != -1 || a != INT32_MIN), a % b);
    SHOW_PAIRS(uint32_t, values, 1, (a & ~b) + (a | b) + (a ^ b));
    SHOW_PAIRS(uint32_t, values, 1, a << (b & 31));
    SHOW_PAIRS(uint32_t, values, 1, a >> (b & 31));
    SHOW_PAIRS(int32_t, values, 1, a >> (b & 31));
    SHOW_PAIRS(uint32_t, values, 1, a << (b & 31) | a >> (-b & 31));
    SHOW_PAIRS(int32_t, values, 1, (a < b) + 2 * (a <= b) + 4 * (a == b) + 8 * (a > b) + 16 * (a >= b) + 32 * (a != b));
    SHOW_PAIRS(uint32_t, values, 1, (a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b));
    SHOW_PAIRS(int32_t, values, 1, a < b ? a : b);
    SHOW_PAIRS(uint32_t, values, 1, a > b ? a : b);
    SHOW_PAIRS(uint32_t, values, 1, a > b ? a - b : 0);
    SHOW_PAIRS(int32_t, values, 1, (a && b) + 2 * (a || b) + 4 * !a);
    SHOW_EACH(int32_t, values, a != INT32_MIN, a < 0 ? -a : a);
    SHOW_EACH(int32_t, values, 1, a / 7 + a / -16 + a % 10 + a % 4);
    SHOW_EACH(uint32_t, values, 1, a / 7 + a % 1000 + a * 10 + a * 0x01010101 + a * -3u);
    SHOW_EACH(uint32_t, values, 1, (a << 13) + (a >> 27) + (uint32_t)((int32_t)a >> 9));
    return 0;
}
