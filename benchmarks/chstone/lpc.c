/* Linear prediction in fixed point, as in speech coders: for each frame the autocorrelation, reflection coefficients
 * by Schur's recursion, the residual through a lattice filter, and the sound again through its inverse. */
#include "workload.h"

enum { FRAMES = 4, FRAME = 160, ORDER = 8 };

/* The product of a fraction with 15 bits after the point and a value of at most 16 bits, rounded. */
static inline int32_t scale(int32_t fraction, int32_t value) { return (fraction * value + 0x4000) >> 15; }

/* The fraction numerator / denominator, for 0 <= numerator <= denominator, a bit at a time. */
static int32_t divide(int32_t numerator, int32_t denominator) {
    int32_t quotient = 0;
    for (int bit = 0; bit < 15; bit++) {
        numerator *= 2, quotient *= 2;
        if (numerator >= denominator) numerator -= denominator, quotient++;
    }
    return quotient;
}

static inline int32_t magnitude(int32_t value) { return value < 0 ? -value : value; }

/* The right shift that brings `value` below `limit`. */
static int shift_below(int32_t value, int32_t limit) {
    int shift = 0;
    while (value >> shift >= limit) shift++;
    return shift;
}

/* The result is scaled to 16 bits. */
static void autocorrelate(const int16_t *frame, int32_t correlation[ORDER + 1]) {
    int32_t peak = 0;
    for (int i = 0; i < FRAME; i++)
        if (magnitude(frame[i]) > peak) peak = magnitude(frame[i]);

    /* A frame's worth of products of 11-bit magnitudes cannot overflow. */
    int16_t scaled[FRAME];
    int shift = shift_below(peak, 1 << 11);
    for (int i = 0; i < FRAME; i++) scaled[i] = (int16_t)(frame[i] >> shift);

    for (int lag = 0; lag <= ORDER; lag++) {
        int32_t sum = 0;
        for (int i = lag; i < FRAME; i++) sum += scaled[i] * scaled[i - lag];
        correlation[lag] = sum;
    }
    shift = shift_below(correlation[0], 1 << 15);
    for (int lag = 0; lag <= ORDER; lag++) correlation[lag] >>= shift;
}

static void find_reflections(const int32_t correlation[ORDER + 1], int16_t reflections[ORDER]) {
    int32_t forward[ORDER], backward[ORDER];
    for (int i = 0; i < ORDER; i++) forward[i] = correlation[i + 1], backward[i] = correlation[i];

    for (int stage = 0; stage < ORDER; stage++) {
        int32_t size = magnitude(forward[stage]) < backward[0] ? divide(magnitude(forward[stage]), backward[0]) : 0;
        int32_t reflection = forward[stage] > 0 ? -size : size;
        reflections[stage] = (int16_t)reflection;
        for (int i = 0; i < ORDER - stage; i++) {
            int32_t ahead = forward[stage + i];
            forward[stage + i] += scale(reflection, backward[i]);
            backward[i] += scale(reflection, ahead);
        }
    }
}

static inline int32_t analyse(const int16_t reflections[ORDER], int32_t delayed[ORDER], int32_t sample) {
    int32_t forward = sample, backward = sample;
    for (int stage = 0; stage < ORDER; stage++) {
        int32_t previous = delayed[stage];
        delayed[stage] = backward;
        backward = previous + scale(reflections[stage], forward);
        forward += scale(reflections[stage], previous);
    }
    return forward;
}

/* Each stage takes away just what `analyse` added, so rounding loses nothing. */
static inline int32_t synthesise(const int16_t reflections[ORDER], int32_t delayed[ORDER + 1], int32_t residual) {
    int32_t forward = residual;
    for (int stage = ORDER - 1; stage >= 0; stage--) {
        forward -= scale(reflections[stage], delayed[stage]);
        delayed[stage + 1] = delayed[stage] + scale(reflections[stage], forward);
    }
    return delayed[0] = forward;
}

static bool round_is_right(void) {
    static int16_t sound[FRAMES * FRAME];
    fill_sound(sound, FRAMES * FRAME);

    int32_t analysis[ORDER] = {0}, synthesis[ORDER + 1] = {0};
    uint32_t checksum = 0;
    bool recovered = true;
    for (const int16_t *frame = sound; frame < sound + FRAMES * FRAME; frame += FRAME) {
        int32_t correlation[ORDER + 1], residual[FRAME];
        int16_t reflections[ORDER];
        autocorrelate(frame, correlation);
        find_reflections(correlation, reflections);
        for (int i = 0; i < FRAME; i++) residual[i] = analyse(reflections, analysis, frame[i]);
        for (int i = 0; i < FRAME; i++) {
            checksum = fold(checksum, (uint32_t)residual[i]);
            recovered &= synthesise(reflections, synthesis, residual[i]) == frame[i];
        }
    }
    return recovered && checksum == 0xf4b12f51;
}

int main(void) { return run_rounds(round_is_right); }
