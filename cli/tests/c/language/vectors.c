/* Vectors, which are computed an element at a time. */
#include "../show.h"

#include <stdarg.h>

typedef _Bool eight __attribute__((ext_vector_type(8)));
typedef _Bool twenty __attribute__((ext_vector_type(20)));
typedef _Bool four __attribute__((ext_vector_type(4)));
typedef int ints __attribute__((ext_vector_type(4)));
typedef unsigned char bytes __attribute__((ext_vector_type(4)));
typedef short three __attribute__((ext_vector_type(3)));

static volatile eight flags = {1, 0, 1, 1, 0, 0, 0, 1};
static volatile twenty more[2] = {{0}, {0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
static volatile ints numbers = {5, -70000, 300, 1 << 30};
static volatile three odd[2] = {{1, 2, 3}, {4, 5, -6}};

static NOINLINE int last_lanes(int count, ...) {
    va_list list;
    va_start(list, count);
    int sum = 0;
    while (count--) sum += va_arg(list, int);
    sum += va_arg(list, ints).w;
    return sum + va_arg(list, ints).z;
}

int main(void) {
    eight some = flags;
    twenty others = more[1];
    for (int i = 0; i < 8; i++) SHOW(some[OPAQUE(i)] + 2 * others[OPAQUE(i + 12)] + 4 * others[OPAQUE(i + 1)]);

    ints a = numbers, b = a.wzyx;
    four mask = __builtin_convertvector(a > b, four);
    SHOW(mask[0] + 2 * mask[1] + 4 * mask[2] + 8 * mask[3]);
    SHOW(__builtin_reduce_add(a)), SHOW(__builtin_reduce_max(a ^ b)), SHOW(__builtin_reduce_or(mask));
    bytes narrow = __builtin_convertvector(a, bytes);
    SHOW(__builtin_elementwise_add_sat(narrow, narrow + (bytes)200)[2]);
    a[OPAQUE(2)] = 9;
    SHOW(__builtin_shufflevector(a, b, 2, 7).x), SHOW(odd[OPAQUE(1)].z);

    SHOW(last_lanes(0, a, b)), SHOW(last_lanes(1, 7, a, b)), SHOW(last_lanes(2, 7, 8, a, b));

    int memory[4] = {1, 2, 3, 4};
    __builtin_masked_store(mask, a, OPAQUE(&memory[0]));
    SHOW(__builtin_reduce_xor(__builtin_masked_load(~mask, OPAQUE(&memory[0]), b))), SHOW(memory[3]);
    return 0;
}
