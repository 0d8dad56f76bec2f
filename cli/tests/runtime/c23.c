/* What C23 adds to the library. The host's may be older, so the results are spelled out. */
#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdbit.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

static char text[64];
static volatile double half = 0.5;

#define PRINTS(expected, ...) assert(snprintf(text, sizeof text, __VA_ARGS__) >= 0 && !strcmp(text, expected))

static void formats(void) {
    PRINTS("-56 65535 6 -5000000000 ff", "%w8d %w16u %w32d %w64d %wf8x", 200, -1, 6, -5000000000, 511);
    PRINTS("10000000000000000000000000000000000 1", "%" PRIb64 " %" PRIB8, 1ull << 34, 257);
    assert(snprintf(text, sizeof text, "%w24d", 1) < 0);
    assert(snprintf(nullptr, 0, "%*d", INT_MAX, 1) == INT_MAX);
    assert(snprintf(nullptr, 0, "%*d%*d", INT_MAX, 1, INT_MAX, 1) == -1 && errno == EOVERFLOW);
    assert(strfromd(text, sizeof text, "%.2e", half) == 8 && !strcmp(text, "5.00e-01"));

    int8_t small[2] = {};
    int64_t large;
    unsigned binary, prefixed;
    assert(sscanf("-3 5000000000 101 0b11", "%w8d %wf64d %b %i", small, &large, &binary, &prefixed) == 4);
    assert(small[0] == -3 && !small[1] && large == 5000000000 && binary == 5 && prefixed == 3);
}

static void numbers(void) {
    char *end;
    assert(strtol(" -0b101x", &end, 0) == -5 && *end == 'x');
    assert(strtol("0b2", &end, 2) == 0 && *end == 'b');
    assert(strtoul("0b11", nullptr, 16) == 0xb11 && wcstoll(L"0B11", nullptr, 2) == 3);
    errno = 0;
    assert(strtol("-0b10000000000000000000000000000000", nullptr, 0) == LONG_MIN && !errno);
    assert(strtol("0b10000000000000000000000000000000", nullptr, 0) == LONG_MAX && errno == ERANGE);

    assert(roundeven(half + 2) == 2 && nextup(half) == 0.5 + 0x1p-53 && iszero(half - half));
    assert(isnan(fmaximum(half, NAN)) && fmaximum_num(half, NAN) == half && signbit(fminimum(half - half, -0.0)));
}

static void bits(void) {
    volatile unsigned char byte = 0x2c;
    assert(stdc_leading_zeros(byte) == 2 && stdc_trailing_zeros(byte) == 2 && stdc_count_zeros(byte) == 5);
    assert(stdc_first_leading_one(byte) == 3 && stdc_first_trailing_zero(byte) == 1 && stdc_bit_width(byte) == 6);
    assert(stdc_bit_floor(byte) == 32 && stdc_bit_ceil(byte) == 64 && !stdc_has_single_bit(byte));
    assert(stdc_leading_ones(ULLONG_MAX) == 64 && stdc_first_leading_zero(UINT_MAX) == 0 && stdc_bit_ceil(0u) == 1);
    int product;
    assert(ckd_mul(&product, byte, INT_MAX) && SIZE_WIDTH == 32);
}

int main(void) {
    formats();
    numbers();
    bits();
    assert((int[]){0, 1}[1]);
    assert(!strcmp(memset_explicit(strcpy(text, "abc"), '-', 2), "--c"));
    free_sized(malloc(4), 4);
    assert(timespec_get(&(struct timespec){}, TIME_UTC) == TIME_UTC);
    puts("all hold");
}
