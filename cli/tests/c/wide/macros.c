/* Macros of operations on vectors of 128 bits. The host computes the same lane by lane. */
#include "../show.h"

typedef signed char bytes __attribute__((vector_size(16)));
typedef short shorts __attribute__((ext_vector_type(8)));
typedef int ints __attribute__((vector_size(16)));

#ifndef __TRAM__
#define EACH(count, statement) for (int k = 0; k < count; k++) statement
#define _OA_ADD8X16(a, b, sum) EACH(16, sum[k] = a[k] + b[k])
#define _OA_ADD16X8(a, b, sum) EACH(8, sum[k] = a[k] + b[k])
#define _OA_ADD32X4(a, b, sum) EACH(4, sum[k] = (unsigned)a[k] + b[k])
#define _OA_BCAST32X4(word, all) EACH(4, all[k] = word)
#define _OA_DOT16X8(a, b, sum) EACH(8, sum = (k ? sum : 0u) + a[k] * b[k])
#endif

static shorts rows[12];
static volatile bytes ramp = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 127};

static NOINLINE shorts column_sums(int count) {
    shorts sum = {1, 0, 0, 0, 0, 0, 0, -1};
    for (int i = 0; i < count; i++)
        if (i != 3) _OA_ADD16X8(sum, rows[i], sum);
    return sum;
}

int main(void) {
    for (int i = 0; i < 8 * COUNT(rows); i++) rows[i / 8][i % 8] = i * 997 + OPAQUE(3);

    bytes twice, once = ramp;
    _OA_ADD8X16(once, once, twice);
    for (int i = 0; i < 16; i++) SHOW(twice[i]);

    shorts sums = column_sums(OPAQUE(COUNT(rows)));
    for (int i = 0; i < 8; i++) SHOW(sums[i]);

    int product;
    _OA_DOT16X8(sums, rows[1], product);
    SHOW(product);

    ints all, steps = {0, 0x100, 0x10000, -1};
    _OA_BCAST32X4(product, all);
    _OA_ADD32X4(all, steps, all);
    SHOW(all[0]), SHOW(all[1]), SHOW(all[2]), SHOW(all[3]);
    return 0;
}
