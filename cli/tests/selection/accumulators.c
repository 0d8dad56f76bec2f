#include "kernel.h"

#define EACH(count) _Pragma("nounroll") for (u32 i = 0; i < (count); i++)
#define HALF(at) ((i32)(int16_t)words[at])
static const u32 nibbles[16] = {0x0, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4,
    0x4db26158, 0x5005713c, 0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
    0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};

__attribute__((noinline)) static u32 inner(u32 count) {
    u32 sum = 0;
    EACH(count & 31) sum += words[i] * words[i + 9];
    return sum;
}

__attribute__((noinline)) static u32 plain(u32 at) { return words[at & 255] ^ at; }

USES(DOT_STEP, loop, u32 sum = a; EACH(b & 63) sum += words[i] * bytes[i]; return sum)
USES(DOT_STEP, two_terms, u32 sum = 0; EACH(b & 63) sum += words[i] * a + bytes[i] * c; return sum)
USES(DOT_STEP, row, u32 sum = 77; _Pragma("unroll") for (int i = 0; i < 16; i++) sum += words[i] * (i * i + 3); return sum)
USES(DOT_STEP, nest, u32 sum = c; for (u32 j = 0; j < (a & 7); j++) EACH(b & 31) sum += words[i + j] * words[i]; return sum)
USES(DOT_STEP, filter, for (u32 j = 0; j < (a & 15); j++) { u32 sum = 9; EACH(24) sum += words[i + j] * bytes[i]; words[j + 99] = sum >> 3; } return 0)
USES(DOT_STEP, one_after_another, u32 x = 0, y = 1; EACH(a & 63) x += words[i] * b; EACH(c & 63) y += words[i] * x; return x ^ y)
USES(DOT_STEP, two_at_once, u32 x = 0, y = 1; EACH(a & 63) x += words[i] * b, y += bytes[i] * c; return x ^ y)
USES(DOT_STEP, early_exit, u32 sum = 0; EACH(200) { if (bytes[i] == (a & 127)) return sum ^ i; sum += words[i] * b; } return sum)
USES(DOT_STEP, last_but_one, u32 sum = a, old = 0; EACH(b & 63) old = sum, sum += words[i] * c; EACH(d & 63) old += words[i] * sum; return old)
USES(DOT_STEP, around_a_plain_call, u32 sum = 0; EACH(b & 63) sum += plain(i + a) * c; return sum)
AVOIDS(DOT_STEP, around_a_user, u32 sum = 0; EACH(b & 7) sum += inner(i + a) * c; return sum)
AVOIDS(DOT_STEP, now_and_then, u32 sum = 0; EACH(b & 63) if (bytes[i] & 1) sum += *(volatile u32 *)&words[i] * c; return sum)
AVOIDS(DOT_STEP, once, return a * b + c)

USES(PEAK_STEP, loop, i32 peak = a >> 20; EACH(b & 63) { i32 x = HALF(i); x = x < 0 ? -x : x; if (x > peak) peak = x; } return peak)

USES(HASH_STEP, narrow, uint16_t hash = a; EACH(b & 63) hash = (hash << 3 ^ bytes[i]) + 2 * hash; return hash)
AVOIDS(HASH_STEP, whole, u32 hash = a; EACH(b & 63) hash = (hash << 3 ^ bytes[i]) + 2 * hash; return hash)

USES(BANK_STEP, two_at_once, u32 x = 0, y = 0; EACH(a & 63) x += (words[i] ^ b) >> 3, y += (words[i] ^ c) >> 3; return x - 3 * y)
USES(TWIN_STEP, two_at_once, u32 x = 0, y = 0; EACH(a & 63) x ^= (words[i] & b) >> 5, y ^= (words[i] & c) >> 5; return x - 3 * y)

USES(PAIR_STEP, loop, u32 x = a, y = b; EACH(c & 63) x += words[i], y += x; second = y; return x)

USES(LONG_STEP, words, int64_t sum = 0; EACH(a & 63) sum += (int64_t)(i32)words[i] * (i32)b; second = sum >> 32; return sum)
USES(LONG_STEP, halves, int64_t sum = 0; EACH(a & 63) sum += (int64_t)HALF(i) * HALF(i + 7); second = sum >> 32; return sum)
USES(LONG_STEP, int_products, int64_t sum = 0; EACH(a & 63) sum += HALF(i) * HALF(i + 7); second = sum >> 32; return sum)
USES(LONG_CLIP, clipped, int64_t sum = 0; EACH(a & 63) sum += (int64_t)(i32)words[i] * HALF(i + 1); sum >>= 15;
     return sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum)
AVOIDS(LONG_STEP, not_signed, uint64_t sum = 0; EACH(a & 63) sum += (uint64_t)words[i] * b; second = sum >> 32; return sum)

USES(CRC_STEP, table, u32 crc = a; EACH(b & 63) crc = nibbles[(crc ^ bytes[i]) & 15] ^ crc >> 4; return ~crc)

AVOIDS(UNREAD_STEP, loop, u32 x = a; EACH(b & 63) x = (x << 5 | x >> 27) ^ (words[i] & c); return x)
AVOIDS(TAKEN_STEP, loop, u32 x = a; EACH(b & 63) x = (x ^ c) - (words[i] << 7); return x)
#ifdef _OA_TAKEN_SET
__attribute__((constructor)) static void take(void) { _OA_TAKEN_SET(1); }
#endif
