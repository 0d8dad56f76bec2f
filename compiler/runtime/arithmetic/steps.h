/* Shifts and products in steps. The including file defines the types `word` and `signed_word`. */
#include "machine.h"
#include "opaque.h"

#define WORD_BITS (8 * sizeof(word))

#define SHIFT_IN_STAGES(x, shift, count)                                                                               \
  if (count & WORD_BITS - 32)                                                                                          \
    x = opaque_word(x shift WORD_BITS - 32);                                                                           \
  if (count & 16)                                                                                                      \
    x = opaque_word(x shift 16);                                                                                       \
  if (count & 8)                                                                                                       \
    x = opaque_word(x shift 8);                                                                                        \
  if (count & 4)                                                                                                       \
    x = opaque_word(x shift 4);                                                                                        \
  if (count & 2)                                                                                                       \
    x = opaque_word(x shift 2);                                                                                        \
  if (count & 1)                                                                                                       \
    x = opaque_word(x shift 1);                                                                                        \
  return x

static inline word opaque_word(word x) {
  __asm__("" : "+r"(x));
  return x;
}

/* With no shifter at all, the bits that stay are moved in from the top, one at a time. */
static inline word take_high_bits(word result, word x, unsigned count) {
  for (count &= WORD_BITS - 1; count < WORD_BITS; count++, x += x)
    result = opaque_word(result + result) + ((signed_word)x < 0);
  return result;
}

/* Takes as many steps as the operand nearer to zero has bits. */
__attribute__((always_inline)) static inline word multiply(word a, word b) {
  if ((signed_word)b < 0)
    a = -a, b = -b;
  word size = (signed_word)a < 0 ? -a : a;
  if (size < b)
    a = (signed_word)a < 0 ? -b : b, b = size;
  word product = 0;
  if (HAS(right_shift)) {
    for (; b; b = opaque_word(b >> 4))
      for (word bit = 1; bit < 16; bit += bit, a = opaque_word(a + a))
        product = b & bit ? opaque_word(product + a) : product;
    return product;
  }
  for (word bit = 1; b; bit += bit, a += a) {
    word set = b & bit;
    product += a & -(word)(set != 0);
    b ^= set;
  }
  return product;
}
