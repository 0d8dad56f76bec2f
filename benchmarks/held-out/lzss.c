/* LZSS with hash chains, both ways. */
#include "../chstone/workload.h"
#include <string.h>

enum { SIZE = 3000, SHORTEST = 3, LONGEST = 18, BUCKETS = 256, TRIES = 8 };

static unsigned hash(const uint8_t *bytes) { return (bytes[0] * 33u * 33 + bytes[1] * 33u + bytes[2]) % BUCKETS; }

static int compress(const uint8_t *text, uint8_t *out) {
    static int16_t newest[BUCKETS], older[SIZE];
    memset(newest, -1, sizeof newest);
    int size = 0, flags = 0;
    for (int at = 0, item = 0; at < SIZE; item = (item + 1) % 8) {
        if (item == 0) out[flags = size++] = 0;
        int best = 1, distance = 0, most = SIZE - at < LONGEST ? SIZE - at : LONGEST;
        for (int from = newest[hash(text + at)], tries = 0; from >= 0 && tries < TRIES; from = older[from], tries++) {
            int length = 0;
            while (length < most && text[from + length] == text[at + length]) length++;
            if (length >= SHORTEST && length > best) best = length, distance = at - from;
        }
        if (distance) {
            out[flags] |= 1 << item;
            out[size++] = distance >> 4;
            out[size++] = (uint8_t)(distance << 4 | (best - SHORTEST));
        } else {
            out[size++] = text[at];
        }
        for (; best--; at++) older[at] = newest[hash(text + at)], newest[hash(text + at)] = at;
    }
    return size;
}

static void expand(const uint8_t *in, const uint8_t *end, uint8_t *text) {
    for (unsigned flags = 1; in < end; flags >>= 1) {
        if (flags == 1) flags = *in++ | 256;
        if (!(flags & 1)) {
            *text++ = *in++;
            continue;
        }
        int distance = in[0] << 4 | in[1] >> 4;
        for (int length = (in[1] & 15) + SHORTEST; length--; text++) *text = text[-distance];
        in += 2;
    }
}

static bool round_is_right(void) {
    static const char *const words[] = {"bus ", "socket ", "the ", "a ", "moves ", "port, ", "guarded ", "unit.\n"};
    static uint8_t text[SIZE + 16], packed[2 * SIZE], again[SIZE];
    uint32_t state = seed;
    for (int at = 0; at < SIZE;) {
        uint32_t choice = next_random(&state);
        for (const char *letter = words[choice & 7]; *letter;) text[at++] = *letter++;
        if (choice >> 30 == 0) text[at++] = '0' + (choice >> 8) % 10;
    }
    int size = compress(text, packed);
    expand(packed, packed + size, again);
    return size < SIZE / 2 && memcmp(text, again, SIZE) == 0;
}

int main(void) { return run_rounds(round_is_right); }
