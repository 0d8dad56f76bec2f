/* `double` in software. */
#include <stdint.h>

typedef uint64_t bits;
#define FRACTION 52

/* The high half of a product, with its lowest bit set if any of the low half is. */
static inline bits high_product(bits a, bits b) {
  bits a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
  bits low = a0 * b0, first = a1 * b0 + (low >> 32), second = a0 * b1 + (uint32_t)first;
  return (a1 * b1 + (first >> 32) + (second >> 32)) | ((uint32_t)(low | second) != 0);
}

#include "ieee.h"

bits __adddf3(bits a, bits b) { return add(a, b); }
bits __subdf3(bits a, bits b) { return __adddf3(a, b ^ SIGN); }
bits __muldf3(bits a, bits b) { return multiply(a, b); }
bits __divdf3(bits a, bits b) { return divide(a, b); }

int __unorddf2(bits a, bits b) { return unordered(a, b); }
int __eqdf2(bits a, bits b) { return compare(a, b, 1) != 0; }
int __nedf2(bits a, bits b) { return compare(a, b, 1) != 0; }
int __ltdf2(bits a, bits b) { return compare(a, b, 1); }
int __ledf2(bits a, bits b) { return compare(a, b, 1); }
int __gtdf2(bits a, bits b) { return compare(a, b, -1); }
int __gedf2(bits a, bits b) { return compare(a, b, -1); }

int32_t __fixdfsi(bits a) { return to_word(a); }
uint32_t __fixunsdfsi(bits a) { return to_word(a); }
int64_t __fixdfdi(bits a) { return to_long(a); }
uint64_t __fixunsdfdi(bits a) { return to_long(a); }
bits __floatsidf(int32_t n) { return from_word(n < 0, n < 0 ? -(uint32_t)n : (uint32_t)n); }
bits __floatunsidf(uint32_t n) { return from_word(0, n); }
bits __floatdidf(int64_t n) { return from_long(n < 0, n < 0 ? -(uint64_t)n : (uint64_t)n); }
bits __floatundidf(uint64_t n) { return from_long(0, n); }
