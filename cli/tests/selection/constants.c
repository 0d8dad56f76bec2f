#include "kernel.h"

#define SWAP(mask, count) a = (a & mask) << count | (a >> count & mask)

USES(REVERSE, by_swaps, SWAP(0x55555555, 1); SWAP(0x33333333, 2); SWAP(0x0f0f0f0f, 4); SWAP(0x00ff00ff, 8); return a << 16 | a >> 16)
USES(REVERSE, by_a_loop, b = 0; for (int i = 0; i < 32; i++) b = b << 1 | (a >> i & 1); return b)
USES(CRC_BIT, by_mask, return a >> 1 ^ (-(a & 1) & 0xedb88320))
USES(CRC_BIT, by_choice, return a & 1 ? a >> 1 ^ 0xedb88320 : a >> 1)
USES(CRC_BIT, by_product, return a >> 1 ^ (a & 1) * 0xedb88320)
USES(CRC_BYTE, by_a_loop, a ^= bytes[b & 255]; for (int i = 0; i < 8; i++) a = a & 1 ? a >> 1 ^ 0xedb88320 : a >> 1; return a)
USES(FIELD, variable, return a >> (b & 31) & ((1u << (c & 31)) - 1))
USES(FIELD, constant, return a >> 7 & 0xfffff)
USES(QMUL, long_long, return (int64_t)(i32)a * (i32)b >> 31)
AVOIDS(CRC_BIT, another_polynomial, return a & 1 ? a >> 1 ^ 0x82f63b78 : a >> 1)
