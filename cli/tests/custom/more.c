/* Operations with state, lanes and long latencies, by their macros. The host does the same in C, and logs each. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef ON_HOST
static int64_t sum;
static unsigned last;
static int take(int shift) {
  int64_t value = sum >> shift;
  sum = 0;
  return value > INT32_MAX ? INT32_MAX : value < INT32_MIN ? INT32_MIN : value;
}
static unsigned ones(unsigned word) {
  return word ? __builtin_popcount(word & 255) | ones(word >> 8) << 8 : 0;
}
static unsigned logged(const char *name, unsigned a, unsigned b, unsigned result) {
  fprintf(stderr, "%s %08x %08x %08x\n", name, a, b, result);
  return result;
}
#define _OA_ACC_MAC(a, b) \
  (fprintf(stderr, "acc_mac %08x %08x\n", a, b), sum = (uint64_t)sum + (int64_t)(int)(a) * (int)(b))
#define _OA_ACC_READ(shift, out) (out = logged("acc_read", shift, 0, sum >> (shift)))
#define _OA_ACC_TAKE(shift, out) (out = logged("acc_take", shift, 0, take(shift)))
#define _OA_POPCOUNT8X4(a, out) (out = logged("popcount8x4", a, 0, ones(a)))
#define _OA_DIVIDE_UP(a, b, out) (out = logged("divide_up", a, b, (a) / ((b) | 1) + 1))
#define _OA_SUB_BYTE(a, b, out) (out = logged("sub_byte", a, b, (a) - (signed char)(b)))
#define _OA_LUI(a, out) (out = logged("custom.lui", a, 0, last), last = (a))
#else
#include <tceops.h>
#endif

static volatile int offset = 1;

int main(void) {
  static char bytes[8];
  unsigned x = 1, hash = 0, a, b, c;
  for (int step = 0; step < 200; step++) {
    x = x * 1664525 + 1013904223;
    /* A branch that cannot be predicted must not let a command through. */
    if (x >> 20 & 1)
      _OA_ACC_MAC(x, hash);
    _OA_ACC_MAC(x >> 9, -3);
    _OA_ACC_READ(step & 31, a);
    _OA_DIVIDE_UP(a, x >> (step & 31), b);
    _OA_POPCOUNT8X4(b, c);
    _OA_SUB_BYTE(c, x, a);
    _OA_LUI(a, c);
    memcpy(bytes + offset, &b, 4);
    memcpy(&b, bytes + offset + 1, 4);
    hash = hash * 31 + a + b + c;
    if (step % 25 == 24) {
      _OA_ACC_TAKE(step / 5, a);
      printf("%08x %08x\n", hash, a);
    }
  }
}
