/* A fully connected layer on signed bytes, for a batch of inputs, with a rectifier. */
#include "../chstone/workload.h"

enum { BATCH = 16, INPUTS = 192, OUTPUTS = 48 };

static int8_t inputs[BATCH][INPUTS], weights[OUTPUTS][INPUTS];

static bool round_is_right(void) {
    uint32_t checksum = 0;
    inputs[0][0] = (int8_t)seed;
    for (int item = 0; item < BATCH; item++) {
        for (int neuron = 0; neuron < OUTPUTS; neuron++) {
            int32_t sum = 0;
            for (int i = 0; i < INPUTS; i++) sum += inputs[item][i] * weights[neuron][i];
            checksum = fold(checksum, clamp(sum >> 10, 0, 127));
        }
    }
    return checksum == 0x36b327ec;
}

int main(void) {
    uint32_t state = seed;
    fill_random((uint8_t *)inputs, sizeof inputs, &state);
    fill_random((uint8_t *)weights, sizeof weights, &state);
    return run_rounds(round_is_right);
}
