/* `float` in software. */
#include <stdint.h>

typedef uint32_t bits;
#define FRACTION 23

/* The high half of a product, with its lowest bit set if any of the low half is. */
static inline bits high_product(bits a, bits b) {
  uint64_t product = (uint64_t)a * b;
  return product >> 32 | ((bits)product != 0);
}

#include "ieee.h"

bits __addsf3(bits a, bits b) { return add(a, b); }
bits __subsf3(bits a, bits b) { return __addsf3(a, b ^ SIGN); }
bits __mulsf3(bits a, bits b) { return multiply(a, b); }
bits __divsf3(bits a, bits b) { return divide(a, b); }

int __unordsf2(bits a, bits b) { return unordered(a, b); }
int __eqsf2(bits a, bits b) { return compare(a, b, 1) != 0; }
int __nesf2(bits a, bits b) { return compare(a, b, 1) != 0; }
int __ltsf2(bits a, bits b) { return compare(a, b, 1); }
int __lesf2(bits a, bits b) { return compare(a, b, 1); }
int __gtsf2(bits a, bits b) { return compare(a, b, -1); }
int __gesf2(bits a, bits b) { return compare(a, b, -1); }

int32_t __fixsfsi(bits a) { return to_word(a); }
uint32_t __fixunssfsi(bits a) { return to_word(a); }
int64_t __fixsfdi(bits a) { return to_long(a); }
uint64_t __fixunssfdi(bits a) { return to_long(a); }
bits __floatsisf(int32_t n) { return from_word(n < 0, n < 0 ? -(uint32_t)n : (uint32_t)n); }
bits __floatunsisf(uint32_t n) { return from_word(0, n); }
bits __floatdisf(int64_t n) { return from_long(n < 0, n < 0 ? -(uint64_t)n : (uint64_t)n); }
bits __floatundisf(uint64_t n) { return from_long(0, n); }
