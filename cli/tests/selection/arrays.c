#include "kernel.h"

static const uint8_t box[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
static const u32 wide_box[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
static const uint8_t near_box[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 3};
static const uint8_t rows[2][16] = {{1, 2, 3}, {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2}};
static uint8_t changing[16] = {12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2};
static const int16_t steps[5] = {-300, -7, 0, 7, 300};
static const u32 nibbles[16] = {0x0, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4,
    0x4db26158, 0x5005713c, 0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
    0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};

USES(BOX_ONE, masked, return box[a & 15])
USES(BOX_ONE, in_range, return box[a >> 28] + b)
USES(BOX_ONE, unknown_index, second = a & 15; return box[*(volatile u32 *)&second])
USES(BOX_ONE, of_words, return wide_box[a & 15])
USES(BOX_ONE, one_row, return rows[1][a & 15])
USES(BOX_ONE, where_they_agree, return near_box[a & 7])
AVOIDS(BOX_ONE, where_they_differ, return near_box[a & 15])
AVOIDS(BOX_ONE, any_row, return rows[b & 1][a & 15])
AVOIDS(BOX_ONE, not_constant, changing[b & 15] = c; return changing[a & 15])
USES(BOX_TWO, both_halves, u32 x = a ^ b; return box[x & 15] | box[x >> 4 & 15] << 4)
USES(BOX_SIGNED, five_entries, second = bytes[a & 255] * 5 >> 8; return steps[*(volatile u32 *)&second])
USES(BOX_NIBBLE, crc, a ^= b; return nibbles[a & 15] ^ a >> 4)
