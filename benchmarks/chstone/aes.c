/* AES-128 (FIPS 197), a byte at a time: 512 bytes are encrypted in CBC mode and decrypted again. */
#include <string.h>

#include "workload.h"

enum { BLOCK = 16, CIPHER_ROUNDS = 10, TEXT_BYTES = 512 };

static uint8_t sbox[256], inverse_sbox[256];
static uint8_t round_keys[CIPHER_ROUNDS + 1][BLOCK];

/* Multiplication by x in the field of 256 elements. */
static inline uint8_t twice(uint8_t value) { return (uint8_t)(value << 1 ^ (value & 0x80 ? 0x1b : 0)); }

/* The S-box is the field's inverse followed by an affine map. The powers of 3 run through the whole field. */
static void make_sboxes(void) {
    uint8_t power[256] = {1};
    for (int i = 1; i < 256; i++) power[i] = power[i - 1] ^ twice(power[i - 1]);
    sbox[0] = 0x63;
    for (int i = 0; i < 255; i++) {
        unsigned inverse = power[255 - i];
        unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
        sbox[power[i]] = (uint8_t)(spread ^ spread >> 8 ^ 0x63);
    }
    for (int i = 0; i < 256; i++) inverse_sbox[sbox[i]] = (uint8_t)i;
}

static void expand_key(const uint8_t key[BLOCK]) {
    memcpy(round_keys[0], key, BLOCK);
    uint8_t round_constant = 1;
    for (int round = 1; round <= CIPHER_ROUNDS; round++, round_constant = twice(round_constant)) {
        const uint8_t *previous = round_keys[round - 1];
        uint8_t *current = round_keys[round];
        for (int i = 0; i < 4; i++) current[i] = previous[i] ^ sbox[previous[12 + (i + 1) % 4]];
        current[0] ^= round_constant;
        for (int i = 4; i < BLOCK; i++) current[i] = previous[i] ^ current[i - 4];
    }
}

static inline void xor_block(uint8_t *target, const uint8_t *left, const uint8_t *right) {
    for (int i = 0; i < BLOCK; i++) target[i] = left[i] ^ right[i];
}

static inline void mix_columns(uint8_t state[BLOCK]) {
    for (uint8_t *column = state; column < state + BLOCK; column += 4) {
        uint8_t a = column[0], b = column[1], c = column[2], d = column[3], all = a ^ b ^ c ^ d;
        column[0] = a ^ all ^ twice(a ^ b);
        column[1] = b ^ all ^ twice(b ^ c);
        column[2] = c ^ all ^ twice(c ^ d);
        column[3] = d ^ all ^ twice(d ^ a);
    }
}

/* The inverse polynomial is the forward one times 4x^2 + 5. */
static inline void unmix_columns(uint8_t state[BLOCK]) {
    for (uint8_t *column = state; column < state + BLOCK; column += 4) {
        uint8_t even = twice(twice(column[0] ^ column[2])), odd = twice(twice(column[1] ^ column[3]));
        column[0] ^= even, column[1] ^= odd, column[2] ^= even, column[3] ^= odd;
    }
    mix_columns(state);
}

/* The state is stored by columns, so shifting the rows takes byte i from byte 5i. */
static void encrypt(uint8_t block[BLOCK]) {
    xor_block(block, block, round_keys[0]);
    for (int round = 1; round <= CIPHER_ROUNDS; round++) {
        uint8_t state[BLOCK];
        for (unsigned i = 0; i < BLOCK; i++) state[i] = sbox[block[5 * i % BLOCK]];
        if (round < CIPHER_ROUNDS) mix_columns(state);
        xor_block(block, state, round_keys[round]);
    }
}

static void decrypt(uint8_t block[BLOCK]) {
    for (int round = CIPHER_ROUNDS; round >= 1; round--) {
        uint8_t state[BLOCK];
        xor_block(state, block, round_keys[round]);
        if (round < CIPHER_ROUNDS) unmix_columns(state);
        for (unsigned i = 0; i < BLOCK; i++) block[5 * i % BLOCK] = inverse_sbox[state[i]];
    }
    xor_block(block, block, round_keys[0]);
}

static bool standard_example_is_right(void) {
    static const uint8_t expected[BLOCK] = {0x69, 0xc4, 0xe0, 0xd8, 0x6a, 0x7b, 0x04, 0x30,
                                            0xd8, 0xcd, 0xb7, 0x80, 0x70, 0xb4, 0xc5, 0x5a};
    uint8_t key[BLOCK], block[BLOCK];
    for (int i = 0; i < BLOCK; i++) key[i] = (uint8_t)i, block[i] = (uint8_t)(0x11 * i);
    expand_key(key);
    encrypt(block);
    return memcmp(block, expected, BLOCK) == 0;
}

static bool round_is_right(void) {
    static const uint8_t last_cipher_block[BLOCK] = {0xce, 0x4b, 0x99, 0xb7, 0x63, 0x97, 0xa8, 0xbe,
                                                     0xe6, 0x2f, 0xb4, 0x26, 0xc9, 0x38, 0x8f, 0xb5};
    static uint8_t key[BLOCK], plain[TEXT_BYTES], text[TEXT_BYTES];
    uint32_t state = seed;
    fill_random(key, BLOCK, &state);
    fill_random(plain, TEXT_BYTES, &state);
    expand_key(key);

    memcpy(text, plain, TEXT_BYTES);
    for (int at = 0; at < TEXT_BYTES; at += BLOCK) {
        if (at > 0) xor_block(text + at, text + at, text + at - BLOCK);
        encrypt(text + at);
    }
    bool encrypted = memcmp(text + TEXT_BYTES - BLOCK, last_cipher_block, BLOCK) == 0;
    for (int at = TEXT_BYTES - BLOCK; at >= 0; at -= BLOCK) {
        decrypt(text + at);
        if (at > 0) xor_block(text + at, text + at, text + at - BLOCK);
    }
    return encrypted && memcmp(text, plain, TEXT_BYTES) == 0 && standard_example_is_right();
}

int main(void) {
    make_sboxes();
    return run_rounds(round_is_right);
}
