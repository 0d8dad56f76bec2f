/* A convolutional code of rate 1/2 and constraint length 5, with soft-decision Viterbi decoding. */
#include "../chstone/workload.h"

enum { BITS = 400, MEMORY = 4, STATES = 1 << MEMORY, FULL = 7 };

static int parity(unsigned bits) {
    bits ^= bits >> 4;
    bits ^= bits >> 2;
    return (bits ^ bits >> 1) & 1;
}

/* The two code bits for the last five message bits. */
static int symbol(unsigned history) { return parity(history & 0x19) << 1 | parity(history & 0x17); }

static void decode(uint8_t (*soft)[2], uint8_t *bits) {
    static uint16_t decisions[BITS];
    uint8_t symbols[2 * STATES];
    uint16_t metrics[2][STATES];
    for (int history = 0; history < 2 * STATES; history++) symbols[history] = symbol(history);
    for (int state = 0; state < STATES; state++) metrics[0][state] = state ? 1000 : 0;
    for (int at = 0; at < BITS; at++) {
        const uint16_t *old = metrics[at & 1];
        uint16_t *new = metrics[~at & 1], decided = 0;
        int a = soft[at][0], b = soft[at][1], costs[4] = {a + b, a + FULL - b, FULL - a + b, 2 * FULL - a - b};
        for (int state = 0; state < STATES; state++) {
            int low = old[state >> 1] + costs[symbols[state]];
            int high = old[(state + STATES) >> 1] + costs[symbols[state + STATES]];
            new[state] = high < low ? high : low;
            decided |= (high < low) << state;
        }
        decisions[at] = decided;
    }
    for (int at = BITS - 1, state = 0; at >= 0; at--) {
        bits[at] = state & 1;
        state = (state | (decisions[at] >> state & 1) << MEMORY) >> 1;
    }
}

static bool round_is_right(void) {
    static uint8_t sent[BITS], received[BITS], soft[BITS][2];
    uint32_t state = seed, history = 0;
    for (int at = 0; at < BITS; at++) {
        uint32_t noise = next_random(&state);
        sent[at] = at < BITS - MEMORY && noise >> 31;
        history = history << 1 | sent[at];
        int code = symbol(history) ^ (at % 17 == 5);
        soft[at][0] = code & 2 ? FULL - (noise & 1) : noise & 1;
        soft[at][1] = code & 1 ? FULL - (noise & 2) : noise & 2;
    }
    decode(soft, received);
    int errors = 0;
    for (int at = 0; at < BITS; at++) errors += sent[at] != received[at];
    return errors == 0;
}

int main(void) { return run_rounds(round_is_right); }
