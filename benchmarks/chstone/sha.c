/* The Secure Hash Standard of 1993 (FIPS 180, now called SHA-0) over 16 KiB. */
#include "workload.h"

enum { MESSAGE_BYTES = 16384, BLOCK_BYTES = 64 };

static uint8_t message[MESSAGE_BYTES];

static void compress(uint32_t hash[5], const uint8_t *block) {
    uint32_t schedule[80];
    for (int t = 0; t < 16; t++) schedule[t] = load_big_endian(block + 4 * t);
    for (int t = 16; t < 80; t++) schedule[t] = schedule[t - 3] ^ schedule[t - 8] ^ schedule[t - 14] ^ schedule[t - 16];

    uint32_t a = hash[0], b = hash[1], c = hash[2], d = hash[3], e = hash[4];
#define STEP(logic, constant)                                                         \
    do {                                                                              \
        uint32_t mixed = rotate_left(a, 5) + (logic) + e + schedule[t] + (constant);  \
        e = d, d = c, c = rotate_left(b, 30), b = a, a = mixed;                       \
    } while (0)
    for (int t = 0; t < 20; t++) STEP((b & c) | (~b & d), 0x5a827999);
    for (int t = 20; t < 40; t++) STEP(b ^ c ^ d, 0x6ed9eba1);
    for (int t = 40; t < 60; t++) STEP((b & c) | (b & d) | (c & d), 0x8f1bbcdc);
    for (int t = 60; t < 80; t++) STEP(b ^ c ^ d, 0xca62c1d6);
    hash[0] += a, hash[1] += b, hash[2] += c, hash[3] += d, hash[4] += e;
}

static bool has_digest(const uint8_t *bytes, uint32_t size, const uint32_t expected[5]) {
    uint32_t hash[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    uint32_t rest = size % BLOCK_BYTES, whole = size - rest;
    for (uint32_t at = 0; at < whole; at += BLOCK_BYTES) compress(hash, bytes + at);

    /* The padding: a one bit, zeros, and the length in bits, which may need a block of its own. */
    uint8_t tail[2 * BLOCK_BYTES] = {0};
    uint32_t tail_size = rest < BLOCK_BYTES - 8 ? BLOCK_BYTES : 2 * BLOCK_BYTES;
    for (uint32_t i = 0; i < rest; i++) tail[i] = bytes[whole + i];
    tail[rest] = 0x80;
    store_big_endian(tail + tail_size - 8, size >> 29);
    store_big_endian(tail + tail_size - 4, size << 3);
    for (uint32_t at = 0; at < tail_size; at += BLOCK_BYTES) compress(hash, tail + at);

    uint32_t difference = 0;
    for (int i = 0; i < 5; i++) difference |= hash[i] ^ expected[i];
    return difference == 0;
}

static bool round_is_right(void) {
    static const uint32_t standard_example[5] = {0x0164b8a9, 0x14cd2a5e, 0x74c4f7ff, 0x082c4d97, 0xf1edf880};
    static const uint32_t message_digest[5] = {0xec3fdf5c, 0x5e75ada5, 0xd6f6a470, 0x93af0991, 0xd1d57068};
    uint32_t state = seed;
    fill_random(message, MESSAGE_BYTES, &state);
    return has_digest((const uint8_t *)"abc", 3, standard_example) &&
           has_digest(message, MESSAGE_BYTES, message_digest);
}

int main(void) { return run_rounds(round_is_right); }
