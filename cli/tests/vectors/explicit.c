/* The source's own vectors, of a register's size and of others, and statements that are alike. */
#include <math.h>
#include <string.h>

#include "data.h"

typedef uint8_t u8x16 __attribute__((vector_size(16)));
typedef int16_t s16x8 __attribute__((vector_size(16)));
typedef uint16_t u16x16 __attribute__((vector_size(32)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));
typedef int8_t s8x4 __attribute__((vector_size(4)));
typedef float f32x4 __attribute__((vector_size(16)));
typedef float f32x8 __attribute__((vector_size(32)));

#define LOAD(type, from) ({ type loaded; memcpy(&loaded, from, sizeof loaded); loaded; })
#define STORE(to, ...) ({ __auto_type stored = __VA_ARGS__; memcpy(to, &stored, sizeof stored); })

static volatile u32x4 device = {1, 2, 3, 4};

KERNEL u8x16 choose(u8x16 a, u8x16 b) {
    u8x16 mask = a > b;
    return (a & mask) | (b + 3 & ~mask);
}
KERNEL void through_calls(void) {
    for (int i = 0; i < N; i += 16) STORE(u8r + i, choose(LOAD(u8x16, u8a + i + 1), LOAD(u8x16, u8b + i)));
}
KERNEL void two_registers(void) {
    u16x16 sum = {0};
    for (int i = 0; i < N; i += 16) sum = (sum >> 1) + __builtin_convertvector(LOAD(u8x16, u8a + i), u16x16) * 9;
    STORE(u16r, sum);
}
KERNEL void shuffles(void) {
    for (int i = 0; i < N; i += 8) {
        s16x8 a = LOAD(s16x8, s16a + i), b = LOAD(s16x8, s16b + i);
        STORE(s16r + i, __builtin_shufflevector(a, b, 0, 8, 1, 9, 7, 7, 15, 2) ^ (s16x8)((u32x4)a >> 5));
    }
}
KERNEL void no_operation(int lane) {
    for (int i = 0; i < N; i += 4) {
        u32x4 a = LOAD(u32x4, s32a + i) + device, b = LOAD(u32x4, s32b + i) | 1;
        u32x4 quotient = (a + b) / b - a * b;
        quotient[lane] = quotient[3 - lane] + 1;
        STORE(s32r + i, quotient + a);
    }
}
KERNEL void in_a_word(void) {
    for (int i = 0; i < N; i += 4) STORE(s8r + i, LOAD(s8x4, s8a + i) >> 2 ^ LOAD(s8x4, s8b + i));
}
KERNEL void floats(void) {
    for (int i = 0; i < 32; i += 4) {
        f32x4 a = __builtin_convertvector(LOAD(u32x4, s32a + i) >> 9, f32x4);
        STORE(s32r + i, -a * 0.3f + (f32x4){1, 2.5f, -3, 1e-3f});
    }
}
KERNEL void spelled_alike(f32x4 *narrow, f32x8 *wide) {
    *narrow = (f32x4){NAN, NAN, NAN, NAN};
    *wide = (f32x8){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}
KERNEL void statements(int16_t *restrict to, const int16_t *a, const int16_t *b) {
    to[0] = a[0] * b[0] - 1, to[1] = a[1] * b[1] - 2, to[2] = a[2] * b[2] - 3, to[3] = a[3] * b[3] - 4;
    to[4] = a[4] * b[4] - 5, to[5] = a[5] * b[5] - 6, to[6] = a[6] * b[6] - 7, to[7] = a[7] * b[7] - 8;
}

int main(void) {
    fill_all();
    CHECK(through_calls(), u8r);
    CHECK(two_registers(), u16r);
    CHECK(shuffles(), s16r);
    CHECK(no_operation(OPAQUE(1)), s32r);
    CHECK(in_a_word(), s8r);
    CHECK(floats(), s32r);
    static f32x8 room[3];
    CHECK(spelled_alike(OPAQUE((f32x4 *)room), OPAQUE(room + 1)), room);
    CHECK(statements(OPAQUE(s16r + 1), OPAQUE(s16a + 2), OPAQUE(s16b + 3)), s16r);
}
