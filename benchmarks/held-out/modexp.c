/* Fermat's test of the prime 2^127 - 1, by Montgomery multiplication in limbs of 16 bits. */
#include "../chstone/workload.h"
#include <string.h>

enum { MOST_LIMBS = 8 };
static volatile int limb_count = MOST_LIMBS;

struct modulus {
    uint16_t limbs[MOST_LIMBS], inverse;
    int count;
};

/* Adds a multiple of a number, and gives the carry. */
static uint32_t add_product(uint16_t *sum, const uint16_t *number, uint32_t factor, int count) {
    uint32_t carry = 0;
    for (int i = 0; i < count; i++) {
        carry += sum[i] + number[i] * factor;
        sum[i] = (uint16_t)carry;
        carry >>= 16;
    }
    return carry;
}

static void multiply(uint16_t *result, const uint16_t *a, const uint16_t *b, const struct modulus *m) {
    uint16_t wide[2 * MOST_LIMBS] = {0}, *high = wide + m->count;
    uint32_t carry = 0;
    for (int i = 0; i < m->count; i++) {
        carry += add_product(wide + i, a, b[i], m->count);
        carry += add_product(wide + i, m->limbs, (uint16_t)((uint32_t)wide[i] * m->inverse), m->count);
        high[i] = (uint16_t)carry;
        carry >>= 16;
    }
    int32_t borrow = 0;
    for (int i = 0; i < m->count; i++) {
        borrow += high[i] - m->limbs[i];
        result[i] = (uint16_t)borrow;
        borrow >>= 16;
    }
    if (borrow) memcpy(result, high, m->count * sizeof *high);
}

static bool round_is_right(void) {
    struct modulus m = {.inverse = 1, .count = limb_count};
    uint16_t base[MOST_LIMBS], power[MOST_LIMBS];
    uint32_t state = seed;
    for (int i = 0; i < m.count; i++) {
        m.limbs[i] = i == m.count - 1 ? 0x7fff : 0xffff;
        power[i] = base[i] = next_random(&state) >> 18;
    }
    /* The exponent is the prime itself, all ones, so the base must come back. */
    for (int bit = 1; bit < 16 * m.count - 1; bit++) {
        multiply(power, power, power, &m);
        multiply(power, power, base, &m);
    }
    return memcmp(power, base, sizeof base) == 0;
}

int main(void) { return run_rounds(round_is_right); }
