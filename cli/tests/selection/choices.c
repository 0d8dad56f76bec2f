#include "kernel.h"

static i32 min(i32 a, i32 b) { return a < b ? a : b; }
static i32 max(i32 a, i32 b) { return a > b ? a : b; }

USES(CLAMP, nested, return (i32)a < (i32)b ? b : (i32)a > (i32)c ? c : a)
USES(CLAMP, negated, return (i32)a >= (i32)b ? ((i32)a <= (i32)c ? a : c) : b)
USES(CLAMP, constants, return (i32)a < -128 ? -128 : (i32)a > 127 ? 127 : a)
USES(CLAMP, min_and_max, return max(min(a, 1000), -1000))
USES(CLAMP, statements, i32 x = a; if (x > 32767) x = 32767; if (x < -32768) x = -32768; return x)
USES(ABSDIFF, plain, return a > b ? a - b : b - a)
USES(ABSDIFF, or_equal, return a <= b ? b - a : a - b)
USES(ABSDIFF, by_mask, u32 mask = -(a < b); return ((a - b) ^ mask) - mask)
USES(ABSDIFF, of_bytes, i32 x = bytes[a & 255] - bytes[b & 255]; return x < 0 ? -x : x)
/* These equal the operation only where the bounds are in order, or only for small words. */
AVOIDS(CLAMP, upper_bound_last, return min(max(a, b), c))
AVOIDS(ABSDIFF, signed_words, return (i32)a > (i32)b ? a - b : b - a)
/* It differs for one pair in 2^64, which no sample would find. */
AVOIDS(ABSDIFF, all_but_one_pair, return (a > b) ^ (a * 3 == 0x12345679 & b * 5 == 0x76543211) ? a - b : b - a)
