#include "kernel.h"

#define EACH(count) _Pragma("nounroll") for (u32 i = 0; i < (count); i++)
#define LONG(high, low) ((uint64_t)(high) << 32 | (low))
static const uint8_t box[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};

USES(MAJ3, of_ints, second = b ^ ((a ^ b) & (b ^ c)); return 0)
USES(XOR3, round_a_loop, u32 x = a; EACH(b & 63) x = (x ^ words[i] ^ c) + d; second = x; return 0)
AVOIDS(XOR3, of_longs, uint64_t x = LONG(a, b) * c ^ LONG(c, d) * a ^ LONG(b, c) * d; return x + (x >> 32) * 3)
USES(MIN64, of_longs, int64_t x = LONG(a, b), y = LONG(c, d); x = y > x ? x : y; return x + (x >> 32) * 3)
USES(MAC64, with_a_long_constant, uint64_t x = LONG(a, b) * 0x9e3779b97f4a7c15 + LONG(c, d) * a; return x >> 29)
USES(BOX_ONE, table, return box[a & 15])
USES(HASH_STEP, narrow, uint16_t hash = a; EACH(b & 63) hash = (hash << 3 ^ bytes[i]) + 2 * hash; return hash)
USES(DOT_STEP, of_ints, u32 sum = a; EACH(b & 63) sum += words[i] * bytes[i] + bytes[i + 1] * c; second = sum; return 0)
AVOIDS(DOT_STEP, of_longs, uint64_t sum = a; EACH(b & 63) sum += (uint64_t)words[i] * c; return sum >> 9)
