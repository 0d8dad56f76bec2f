/* What the workloads share: input that the compiler cannot foresee, a checksum, and the verdict. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Every round does the same work and is checked. */
#ifndef ROUNDS
#define ROUNDS 1
#endif

/* Volatile, so that no round can be computed at compile time or merged with another. */
static volatile uint32_t seed = 0x9e3779b9;

/* Marsaglia's 32-bit xorshift generator. */
static inline uint32_t next_random(uint32_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    return *state ^= *state << 5;
}

static inline uint32_t rotate_left(uint32_t word, int count) { return word << count | word >> (32 - count); }

static inline uint32_t fold(uint32_t checksum, uint32_t value) { return rotate_left(checksum, 5) + value; }

static inline int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

static inline uint32_t load_big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 | bytes[3];
}

static inline void store_big_endian(uint8_t *bytes, uint32_t word) {
    for (int i = 0; i < 4; i++) bytes[i] = (uint8_t)(word >> (24 - 8 * i));
}

/* `size` is a multiple of four. */
static inline void fill_random(uint8_t *bytes, int size, uint32_t *state) {
    for (int at = 0; at < size; at += 4) store_big_endian(bytes + at, next_random(state));
}

/* A vowel-like sound: pulses and a little noise through a resonator. */
static inline void fill_sound(int16_t *samples, int count) {
    uint32_t state = seed;
    int32_t last = 0, before = 0;
    for (int i = 0; i < count; i++) {
        int32_t excitation = (i % 64 == 0 ? 6000 : 0) + (int32_t)(next_random(&state) >> 23) - 256;
        int32_t sample = excitation + last + (last >> 1) + (last >> 3) - before + (before >> 4);
        before = last;
        last = sample;
        samples[i] = (int16_t)sample;
    }
}

/* Prints the verdict and gives the exit status. */
static inline int run_rounds(bool (*round_is_right)(void)) {
    bool right = true;
    for (long round = 0; round < ROUNDS; round++) right &= round_is_right();
    puts(right ? "ok" : "WRONG");
    return !right;
}

#endif
