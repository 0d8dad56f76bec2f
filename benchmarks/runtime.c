/* Calls one routine of the arithmetic runtime 1,000 times, on operands of ordinary sizes:

       tram run -a minimal -DEXPRESSION='x / y' benchmarks/runtime.c

   The cycles of a call are a thousandth of the difference from a run with -DEXPRESSION='x ^ y'. The operands are the
   words x and y, the floats f and g, and the doubles d and e. */
#include <stdint.h>

#ifndef EXPRESSION
#define EXPRESSION x ^ y
#endif

static volatile uint32_t x, y;
static volatile union {
  uint32_t bits;
  float number;
} singles[2];
static volatile union {
  uint64_t bits;
  double number;
} doubles[2];
#define f singles[0].number
#define g singles[1].number
#define d doubles[0].number
#define e doubles[1].number

static uint32_t state = 1;
static uint32_t next(void) {
  state += state << 2;
  return state += 0x3c6ef35f;
}

int main(void) {
  static volatile __typeof__(EXPRESSION) result;
  for (int call = 0; call < 1000; call++) {
    /* The quotient has about 16 bits, and the exponents differ by up to 7. */
    x = next() | 0x40000000;
    y = (next() >> 17) + 0x4000;
    for (int side = 0; side < 2; side++) {
      singles[side].bits = (next() & 0x83ffffff) | 0x40000000;
      doubles[side].bits = (uint64_t)((next() & 0x807fffff) | 0x40000000) << 32 | next();
    }
    result = EXPRESSION;
  }
  return 0;
}
