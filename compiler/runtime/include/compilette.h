/* What a `.hl` file can use, and what its generated C is written in. */
#ifndef __TRAM_COMPILETTE_H
#define __TRAM_COMPILETTE_H

/* A buffer's size counts so many bytes for each instruction, whatever instructions take. */
typedef unsigned h2_insn_t;

/* A buffer for generated code, or a null pointer if there is no room. */
void *h2_malloc(__SIZE_TYPE__ bytes);
void h2_free(void *buffer);

/* Whether the last generation succeeded. One that fails also sets `ptr` to null. */
extern int h2_codeGenerationOK;
/* The addresses that it filled: bytes, or on a transport-triggered machine instructions. */
extern unsigned long h2_codeSize;

/* The generator's part. An address of 0 says that generation has failed. */

unsigned long __tram_buffer_end(unsigned long at);
/* Gives the address after the copy, and writes nothing unless all of it fits. */
unsigned long __tram_emit(unsigned long at, unsigned long end, const void *stencil, unsigned *holes);

static inline void *__tram_finish(void *buffer, unsigned long at) {
#ifdef __TRAM_FLUSH
  __asm__ volatile(__TRAM_FLUSH ::: "memory");
#endif
  h2_codeGenerationOK = at != 0;
  h2_codeSize = at ? at - (unsigned long)buffer : 0;
  return at ? buffer : 0;
}

/* A quotient is the high word of a product with the multiplier, shifted. See Granlund and Montgomery, "Division by
   invariant integers using multiplication". */
struct __tram_reciprocal {
  unsigned multiplier, shift, is_short;
};
struct __tram_reciprocal __tram_signed_reciprocal(int divisor, int may_be_short);
struct __tram_reciprocal __tram_unsigned_reciprocal(unsigned divisor, int may_be_short);

#define H2_IS_FLOAT(x) (__builtin_classify_type(x) == 8)
#define H2_FITS(x) (sizeof(x) <= 4 || (long long)(x) == (int)(long long)(x) || (unsigned long long)(x) <= 0xffffffffu)
#define H2_IS_AT_MOST(x, most) ((x) <= 0 || (unsigned long long)(x) <= most)
#define H2_IS_POWER(x) ((x) > 0 && ((x) & ((x) - 1)) == 0)

/* The stencils' part. */

/* Nothing calls a stencil, but clang then optimises it at any level. The vectoriser needs source lines, while at -O0 they
   would make each line of a stencil a stop for the debugger. */
#ifdef __OPTIMIZE__
#define H2_STENCIL static __attribute__((__unused__, __always_inline__, __no_stack_protector__))
#else
#define H2_STENCIL static __attribute__((__unused__, __always_inline__, __nodebug__, __no_stack_protector__))
#endif
#define H2_STATIC static __attribute__((__unused__))
#define H2_LOCAL __attribute__((__unused__))
#define H2_INLINE static inline __attribute__((__always_inline__, __nodebug__, __unused__))
#define H2_VECTOR(type, lanes) type __attribute__((__ext_vector_type__(lanes)))
#define H2_EACH_LANE(lanes) _Pragma("unroll") for (int h2_lane = 0; h2_lane < lanes; h2_lane++)
#define H2_LANE_LOOP(lanes) _Pragma("nounroll") for (int h2_lane = 0; h2_lane < lanes; h2_lane++)

/* The optimiser must not take it for an address, which is never 0. */
#define H2_HOLE(name)                                                                                                  \
  ({                                                                                                                   \
    extern char __tram_hole_##name[];                                                                                  \
    unsigned long h2_hole;                                                                                             \
    __asm__("" : "=r"(h2_hole) : "0"((unsigned long)__tram_hole_##name));                                              \
    (unsigned)h2_hole;                                                                                                 \
  })

#define H2_SATURATE(type, x, least, most)                                                                              \
  ({                                                                                                                   \
    __auto_type h2_float = (x) + 0.0f;                                                                                 \
    (type)(h2_float != h2_float ? 0 : h2_float <= least ? (type)least : h2_float >= most ? (type)most : (type)h2_float); \
  })

/* Both operands have magnitudes of at most 64 bits. */
#define H2_WIDE_DIVISION(type, a, operator, b)                                                                         \
  ({                                                                                                                   \
    type h2_a = a, h2_b = b;                                                                                           \
    type h2_size = (unsigned long long)(h2_a < 0 ? -h2_a : h2_a) operator(unsigned long long)(h2_b < 0 ? -h2_b : h2_b); \
    (h2_a < 0) != (h2_b < 0 && 2 operator 1) ? -h2_size : h2_size;                                                     \
  })

/* The same holds here. The product's magnitude stops at 64 bits, as it is saturated next. */
#define H2_WIDE_PRODUCT(type, a, b)                                                                                    \
  ({                                                                                                                   \
    type h2_a = a, h2_b = b;                                                                                           \
    unsigned long long h2_x = h2_a < 0 ? -h2_a : h2_a, h2_y = h2_b < 0 ? -h2_b : h2_b, h2_low;                         \
    type h2_size = __builtin_mul_overflow(h2_x, h2_y, &h2_low) ? -1ull : h2_low;                                       \
    (h2_a < 0) != (h2_b < 0) ? -h2_size : h2_size;                                                                     \
  })

#define H2_DIVIDING(type, dividend, result)                                                                            \
  ({                                                                                                                   \
    type h2_dividend = dividend;                                                                                       \
    (type) result;                                                                                                     \
  })

H2_INLINE int h2_shift_to_zero32(int n, unsigned shift, unsigned rest) { return (int)(n + ((unsigned)(n >> 31) >> rest)) >> shift; }

H2_INLINE long long h2_shift_to_zero64(long long n, unsigned shift, unsigned rest) {
  return (long long)(n + ((unsigned long long)(n >> 63) >> rest)) >> shift;
}

H2_INLINE int h2_signed_short(int n, int multiplier, unsigned shift) {
  return ((int)((long long)n * multiplier >> 32) >> shift) + ((unsigned)n >> 31);
}

H2_INLINE int h2_signed_long(int n, int multiplier, unsigned shift) {
  return ((int)((unsigned)((long long)n * multiplier >> 32) + n) >> shift) + ((unsigned)n >> 31);
}

H2_INLINE unsigned h2_unsigned_short(unsigned n, unsigned multiplier, unsigned shift) {
  return (unsigned)((unsigned long long)n * multiplier >> 32) >> shift;
}

H2_INLINE unsigned h2_unsigned_long(unsigned n, unsigned multiplier, unsigned halving, unsigned shift) {
  unsigned high = (unsigned long long)n * multiplier >> 32;
  return (high + ((n - high) >> halving)) >> shift;
}

#endif
