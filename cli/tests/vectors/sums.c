/* Reductions. */
#include "data.h"

KERNEL int bytes(void) {
    int sum = 9;
    for (int i = 0; i < N; i++) sum += u8a[i]; // lanes
    return sum;
}
KERNEL unsigned words(void) {
    unsigned sum = 0;
    for (int i = 0; i < N; i++) sum += s32a[i]; // lanes
    return sum;
}
KERNEL uint8_t wrapping(void) {
    uint8_t sum = 0;
    for (int i = 0; i < N; i++) sum += u8a[i] ^ u8b[i]; // lanes
    return sum;
}
KERNEL int mixed_signs(void) {
    int sum = 0;
    for (int i = 0; i < N; i++) sum -= s8a[i] * u8b[i]; // lanes
    return sum;
}
KERNEL unsigned energy(void) {
    unsigned sum = 0;
    for (int i = 0; i < N; i++) sum += s16a[i] * s16a[i]; // lanes
    return sum;
}
KERNEL int squared_error(void) {
    int sum = 0;
    for (int i = 0; i < N; i++) sum += (u8a[i] - u8b[i]) * (u8a[i] - u8b[i]); // lanes
    return sum;
}
KERNEL int64_t long_sum(void) {
    int64_t sum = 0;
    for (int i = 0; i < N; i++) sum += s16a[i]; // lanes
    return sum;
}
KERNEL int count(int16_t limit) {
    int above = 0;
    for (int i = 0; i < N; i++) // lanes
        if (s16a[i] > limit) above++;
    return above;
}
KERNEL int positives(void) {
    int sum = 0;
    for (int i = 0; i < N; i++) // lanes
        if (s8a[i] > s8b[i]) sum += s8a[i];
    return sum;
}
KERNEL int span(void) {
    int least = 1 << 20, most = -least;
    for (int i = 0; i < N - 3; i++) { // lanes
        least = s16a[i] < least ? s16a[i] : least;
        most = s16a[i] > most ? s16a[i] : most;
    }
    return most - least;
}
KERNEL uint8_t brightest(void) {
    uint8_t most = 0;
    for (int i = 0; i < N; i++) most = u8a[i] / 2 > most ? u8a[i] / 2 : most; // lanes
    return most;
}
KERNEL unsigned parity(void) {
    unsigned bits = 0;
    for (int i = 0; i < N; i++) bits ^= s32a[i] & s32b[i]; // lanes
    return bits;
}
KERNEL int any_count(int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) sum += magnitude(u8a[i] - u8b[i]); // lanes
    return sum;
}
KERNEL void backwards_filter(void) {
    for (int i = 0; i < N; i++) {
        unsigned sum = 0;
        for (int t = 0; t < 31; t++) sum += s16a[i + 30 - t] * s16b[t]; // lanes
        s16r[i] = sum >> 15;
    }
}
KERNEL void matrix_by_vector(void) {
    for (int row = 0; row < 8; row++) {
        int sum = s16a[row];
        for (int i = 0; i < 32; i++) sum += s8a[32 * row + i] * s8b[i]; // lanes
        s32r[row] = sum > 0 ? sum : 0;
    }
}
KERNEL unsigned with_the_counter(void) {
    unsigned sum = 0;
    for (int i = 0; i < N; i++) sum += (s32a[i] ^ i) + (unsigned)i, s16r[i] = s32a[i]; // lanes
    for (int i = 0; i < N; i++) sum += u8a[i] + i, s32r[i] = i; // lanes
    return sum;
}
KERNEL int last_of_each(void) {
    int sum = 0;
    for (int i = 0; i < N; i++) s32r[i] = sum += s8a[i];
    return sum;
}

int main(void) {
    fill_all();
    SHOW(bytes());
    SHOW(words());
    SHOW(wrapping());
    SHOW(mixed_signs());
    SHOW(energy());
    SHOW(squared_error());
    SHOW(long_sum());
    SHOW(count(OPAQUE(-100)));
    SHOW(positives());
    SHOW(span());
    SHOW(brightest());
    SHOW(parity());
    for (int count = 0; count < 52; count += count < 14 ? 7 : 1) SHOW(any_count(count));
    CHECK(backwards_filter(), s16r);
    CHECK(matrix_by_vector(), s32r);
    CHECK(SHOW(with_the_counter()), s16r);
    CHECK(SHOW(last_of_each()), s32r);
}
