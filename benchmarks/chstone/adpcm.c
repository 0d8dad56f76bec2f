/* IMA ADPCM: 2,048 samples of sound are coded at four bits each and decoded again. */
#include "workload.h"

enum { SAMPLES = 2048, LAST_STEP = 88 };

static const int16_t step_sizes[LAST_STEP + 1] = {
    7,    8,    9,    10,   11,    12,    13,    14,    16,    17,    19,    21,    23,    25,    28,
    31,   34,   37,   41,   45,    50,    55,    60,    66,    73,    80,    88,    97,    107,   118,
    130,  143,  157,  173,  190,   209,   230,   253,   279,   307,   337,   371,   408,   449,   494,
    544,  598,  658,  724,  796,   876,   963,   1060,  1166,  1282,  1411,  1552,  1707,  1878,  2066,
    2272, 2499, 2749, 3024, 3327,  3660,  4026,  4428,  4871,  5358,  5894,  6484,  7132,  7845,  8630,
    9493, 10442, 11487, 12635, 13899, 15289, 16818, 18500, 20350, 22385, 24623, 27086, 29794, 32767,
};

static const int8_t step_changes[8] = {-1, -1, -1, -1, 2, 4, 6, 8};

/* The coder runs a decoder of its own, so that both sides predict alike. */
struct predictor {
    int sample, step;
};

/* A code is a sign and three bits of magnitude, in quarters of the step size. */
static inline int decode(struct predictor *predictor, unsigned code) {
    int size = step_sizes[predictor->step], change = size >> 3;
    for (int bit = 0; bit < 3; bit++)
        if (code & (4u >> bit)) change += size >> bit;
    predictor->sample = clamp(predictor->sample + (code & 8 ? -change : change), INT16_MIN, INT16_MAX);
    predictor->step = clamp(predictor->step + step_changes[code & 7], 0, LAST_STEP);
    return predictor->sample;
}

static inline unsigned encode(struct predictor *predictor, int sample) {
    int size = step_sizes[predictor->step], error = sample - predictor->sample;
    unsigned code = error < 0 ? 8 : 0;
    if (error < 0) error = -error;
    for (int bit = 0; bit < 3; bit++) {
        if (error >= size >> bit) {
            error -= size >> bit;
            code |= 4u >> bit;
        }
    }
    decode(predictor, code);
    return code;
}

static bool round_is_right(void) {
    static int16_t sound[SAMPLES];
    static uint8_t codes[SAMPLES / 2];
    fill_sound(sound, SAMPLES);

    struct predictor coder = {0, 0}, decoder = {0, 0};
    for (int i = 0; i < SAMPLES / 2; i++) {
        unsigned first = encode(&coder, sound[2 * i]);
        codes[i] = (uint8_t)(first << 4 | encode(&coder, sound[2 * i + 1]));
    }

    uint32_t of_codes = 0, of_samples = 0;
    for (int i = 0; i < SAMPLES / 2; i++) {
        of_codes = fold(of_codes, codes[i]);
        of_samples = fold(of_samples, (uint32_t)decode(&decoder, codes[i] >> 4));
        of_samples = fold(of_samples, (uint32_t)decode(&decoder, codes[i] & 15));
    }
    return of_codes == 0x7f155d31 && of_samples == 0xd669b527;
}

int main(void) { return run_rounds(round_is_right); }
