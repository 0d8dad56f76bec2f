/* A cascade of biquads in fixed point, and then an adaptive filter that learns to imitate it. */
#include "../chstone/workload.h"

enum { SAMPLES = 640, BLOCK = 64, TAPS = 24 };

struct biquad {
    int16_t b0, b1, b2, a1, a2, x1, x2, y1, y2;
};

static void filter(struct biquad *f, const int16_t *in, int16_t *out, int count) {
    for (int i = 0; i < count; i++) {
        int32_t sum = f->b0 * in[i] + f->b1 * f->x1 + f->b2 * f->x2 - f->a1 * f->y1 - f->a2 * f->y2;
        f->x2 = f->x1, f->x1 = in[i];
        f->y2 = f->y1, f->y1 = clamp(sum >> 13, INT16_MIN, INT16_MAX);
        out[i] = f->y1;
    }
}

/* One step of least mean squares. Gives the error. */
static int adapt(int16_t *weights, const int16_t *history, int wanted) {
    int32_t sum = 0;
    for (int tap = 0; tap < TAPS; tap++) sum += weights[tap] * history[tap] >> 4;
    int error = clamp(wanted - (sum >> 9), -4000, 4000);
    for (int tap = 0; tap < TAPS; tap++) weights[tap] += error * history[tap] >> 16;
    return error;
}

static bool round_is_right(void) {
    static int16_t in[SAMPLES], out[SAMPLES];
    struct biquad stages[] = {{2400, 4800, 2400, 0, 1405}, {7100, -3000, 2900, -3000, 1808}, {9000, 900, 500, 900, 1308}};
    int16_t weights[TAPS] = {0};
    fill_sound(in, SAMPLES);
    for (int at = 0; at < SAMPLES; at += BLOCK)
        for (int stage = 0; stage < 3; stage++) filter(&stages[stage], (stage ? out : in) + at, out + at, BLOCK);
    uint32_t checksum = 0;
    for (int at = TAPS; at < SAMPLES; at++) checksum = fold(checksum, adapt(weights, in + at + 1 - TAPS, out[at]));
    return checksum == 0x8c930c38;
}

int main(void) { return run_rounds(round_is_right); }
