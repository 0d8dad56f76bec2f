#include "kernel.h"

#define SUM(type, first, term) type sum = first; for (u32 i = 0; i < (b & 63); i++) sum += term

USES(ACC_MAC, from_a_variable, SUM(u32, a, words[i] * bytes[i]); return sum)
USES(ACC_MAC, long_long, SUM(int64_t, 0, (int64_t)(i32)words[i] * ((i32)words[i + 1] >> 8)); second = sum >> 32; return sum)
USES(ACC_TAKE, saturated, SUM(int64_t, 0, (int16_t)words[i] * (int16_t)words[i + 9]); sum >>= 1;
     return sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum)
