/* Loops that compute each element from others. */
#include "data.h"

KERNEL void add_saturating(void) {
    for (int i = 0; i < N; i++) s16r[i] = clamp(s16a[i] + s16b[i], -32768, 32767); // lanes
}
KERNEL void gain(int16_t factor) {
    for (int i = 0; i < N; i++) s16r[i] = clamp((s16a[i] * factor + 0x2000) >> 14, -32768, 32767); // lanes
}
KERNEL void requantise(void) {
    for (int i = 0; i < N; i++) s8r[i] = clamp(s32a[i] >> 22, -128, 127); // lanes
}
KERNEL void to_pixels(void) {
    for (int i = 0; i < N; i++) u8r[i] = clamp(s32a[i] >> 22, 0, 255); // lanes
}
KERNEL void average(void) {
    for (int i = 0; i < N; i++) u8r[i] = (u8a[i] + u8b[i] + 1) >> 1; // lanes
}
KERNEL void distance(void) {
    for (int i = 0; i < N; i++) u8r[i] = magnitude(u8a[i] - u8b[i]); // lanes
}
KERNEL void threshold(uint8_t limit) {
    for (int i = 0; i < N; i++) u8r[i] = u8a[i] >= limit ? u8b[i] : 7; // lanes
}
KERNEL void rectify(void) {
    for (int i = 0; i < N; i++) s8r[i] = s8a[i] > 0 ? s8a[i] : s8a[i] / 8; // lanes
}
KERNEL void box(void) {
    for (int i = 0; i < N; i++) u8r[i] = (u8a[i] + u8a[i + 1] + u8a[i + 2]) / 3; // lanes
}
KERNEL void signed_quotient(void) {
    for (int i = 0; i < N; i++) s16r[i] = s16a[i] / 7 + s16b[i] % 10; // lanes
}
KERNEL void grey(void) {
    for (int i = 0; i < N; i++) u8r[i] = (77 * u8a[3 * i] + 150 * u8a[3 * i + 1] + 29 * u8a[3 * i + 2]) >> 8; // shuffled
}
KERNEL void decimate(void) {
    for (int i = 0; i < N; i++) s16r[i] = (s16a[2 * i] + s16a[2 * i + 1]) >> 1; // lanes
}
KERNEL void complex_product(void) {
    for (int i = 0; i < 2 * N; i += 2) { // lanes
        s16r[i] = ((s16a[i] * s16b[i]) >> 15) - ((s16a[i + 1] * s16b[i + 1]) >> 15);
        s16r[i + 1] = ((s16a[i] * s16b[i + 1]) >> 15) + ((s16a[i + 1] * s16b[i]) >> 15);
    }
}
KERNEL void mirror(void) {
    for (int i = 0; i < N; i++) u16r[i] = u16a[N - 1 - i] << 3; // shuffled
}
KERNEL void ramp(int start) {
    for (int i = 0; i < N; i++) s32r[i] = (uint32_t)s32a[i] * 5 + start + 3 * i; // lanes
}
KERNEL void widen(void) {
    for (int i = 0; i < N; i++) s32r[i] = s8a[i] * u8b[i] - u16a[i]; // lanes
}
KERNEL void in_place(void) {
    for (int i = 0; i < N + 11; i++) u8b[i] = (u8b[i] >> 2) ^ (u8b[i] << 1); // lanes
}
KERNEL void sobel(void) {
    const uint8_t(*image)[32] = (const void *)u8a;
    uint8_t(*edges)[32] = (void *)u8r;
    for (int y = 1; y < 23; y++)
        for (int x = 1; x < 31; x++) { // lanes
            int across = image[y - 1][x + 1] + 2 * image[y][x + 1] + image[y + 1][x + 1] - image[y - 1][x - 1] - 2 * image[y][x - 1] - image[y + 1][x - 1];
            int down = image[y + 1][x - 1] + 2 * image[y + 1][x] + image[y + 1][x + 1] - image[y - 1][x - 1] - 2 * image[y - 1][x] - image[y - 1][x + 1];
            edges[y][x] = clamp(magnitude(across) + magnitude(down), 0, 255);
        }
}
KERNEL void short_filter(void) {
    for (int i = 0; i < N; i++) { // lanes
        int sum = 0;
        for (int t = 0; t < 5; t++) sum += s16a[i + t] * s8b[t];
        s16r[i] = sum >> 10;
    }
}
KERNEL void any_count(int count) {
    for (int i = 0; i < count; i++) u8r[i] = u8a[i] > u8b[i] ? u8a[i] - u8b[i] : 0; // lanes
}
KERNEL void may_overlap(int16_t *to, const int16_t *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i] * 3 + 1; // lanes
}
KERNEL void recurrence(void) {
    for (int i = 0; i < N; i++) s16r[i + 2] = s16r[i] + s16a[i];
}
KERNEL void conditional_store(void) {
    for (int i = 0; i < N; i++)
        if (s16a[i] > s16b[i]) s16r[i] = s16a[i];
}
KERNEL void by_variable(void) {
    for (int i = 0; i < N; i++) s32r[i] = s16a[i] / (u8b[i] + 1);
}

int main(void) {
    fill_all();
    CHECK(add_saturating(), s16r);
    CHECK(gain(OPAQUE(-23170)), s16r);
    CHECK(requantise(), s8r);
    CHECK(to_pixels(), u8r);
    CHECK(average(), u8r);
    CHECK(distance(), u8r);
    CHECK(threshold(OPAQUE(128)), u8r);
    CHECK(rectify(), s8r);
    CHECK(box(), u8r);
    CHECK(signed_quotient(), s16r);
    CHECK(grey(), u8r);
    CHECK(decimate(), s16r);
    CHECK(complex_product(), s16r);
    CHECK(mirror(), u16r);
    CHECK(ramp(OPAQUE(-5)), s32r);
    CHECK(widen(), s32r);
    CHECK(in_place(), u8b);
    CHECK(sobel(), u8r);
    CHECK(short_filter(), s16r);
    for (int count = 0; count < 52; count += count < 14 ? 7 : 1) CHECK((FILL(u8b), any_count(count)), u8r);
    for (int gap = -9; gap <= 9; gap++) CHECK(may_overlap(s16r + 20 + gap, OPAQUE(s16r + 20), 43), s16r);
    CHECK(recurrence(), s16r);
    CHECK(conditional_store(), s16r);
    CHECK(by_variable(), s32r);
}
