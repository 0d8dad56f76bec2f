/* Bit counting, byte swapping and checked arithmetic. */
#include "../show.h"

static const volatile uint64_t values[] = {
    0, 1, 0x8000, 0x7fffffff, 0x80000000, 0x0123456789abcdef, INT64_MAX, UINT64_MAX,
};

int main(void) {
    SHOW_EACH(uint32_t, values, a, __builtin_clz(a) + 64 * __builtin_ctz(a));
    SHOW_EACH(uint64_t, values, a, __builtin_clzll(a) + 64 * __builtin_ctzll(a));
    SHOW_EACH(uint32_t, values, 1, __builtin_popcount(a) + 64 * __builtin_parity(a) + 128 * __builtin_ffs((int)a));
    SHOW_EACH(uint64_t, values, 1, __builtin_popcountll(a));
    SHOW_EACH(uint64_t, values, 1, __builtin_bswap16((uint16_t)a) + __builtin_bswap32((uint32_t)a));
    SHOW_EACH(uint64_t, values, 1, __builtin_bswap64(a));
    SHOW_EACH(uint32_t, values, 1, __builtin_bitreverse32(a));
    SHOW_PAIRS(int32_t, values, 1, __builtin_add_overflow(a, b, &(int32_t){0}));
    SHOW_PAIRS(uint32_t, values, 1, __builtin_sub_overflow(a, b, &(uint32_t){0}));
    SHOW_PAIRS(int32_t, values, 1, __builtin_mul_overflow(a, b, &(int32_t){0}));
    SHOW_PAIRS(uint32_t, values, 1, __builtin_mul_overflow(a, b, &(uint32_t){0}));
    SHOW_PAIRS(int64_t, values, 1, __builtin_mul_overflow(a, b, &(int64_t){0}));
    __builtin_prefetch((const void *)values);
    if (__builtin_expect(values[0] != 0, 0)) __builtin_trap();
    return 0;
}
