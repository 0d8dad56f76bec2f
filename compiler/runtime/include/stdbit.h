#ifndef _STDBIT_H_
#define _STDBIT_H_

#include <stddef.h>
#include <stdint.h>

#define __STDC_VERSION_STDBIT_H__ 202311L
#define __STDC_ENDIAN_LITTLE__ __ORDER_LITTLE_ENDIAN__
#define __STDC_ENDIAN_BIG__ __ORDER_BIG_ENDIAN__
#define __STDC_ENDIAN_NATIVE__ __BYTE_ORDER__

#define __TRAM_BIT_FUNCTION(result, name, T, value)                                                                    \
  static __inline__ result name(T __x) { return value; }

#define __TRAM_BIT_FUNCTIONS(T, suffix)                                                                                \
  __TRAM_BIT_FUNCTION(unsigned, stdc_leading_zeros_##suffix, T, __builtin_clzg(__x, (int)(8 * sizeof __x)))            \
  __TRAM_BIT_FUNCTION(unsigned, stdc_leading_ones_##suffix, T, stdc_leading_zeros_##suffix(~__x))                      \
  __TRAM_BIT_FUNCTION(unsigned, stdc_trailing_zeros_##suffix, T, __builtin_ctzg(__x, (int)(8 * sizeof __x)))           \
  __TRAM_BIT_FUNCTION(unsigned, stdc_trailing_ones_##suffix, T, stdc_trailing_zeros_##suffix(~__x))                    \
  __TRAM_BIT_FUNCTION(unsigned, stdc_first_leading_one_##suffix, T, __builtin_clzg(__x, -1) + 1)                       \
  __TRAM_BIT_FUNCTION(unsigned, stdc_first_leading_zero_##suffix, T, stdc_first_leading_one_##suffix(~__x))            \
  __TRAM_BIT_FUNCTION(unsigned, stdc_first_trailing_one_##suffix, T, __builtin_ctzg(__x, -1) + 1)                      \
  __TRAM_BIT_FUNCTION(unsigned, stdc_first_trailing_zero_##suffix, T, stdc_first_trailing_one_##suffix(~__x))          \
  __TRAM_BIT_FUNCTION(unsigned, stdc_count_ones_##suffix, T, __builtin_popcountg(__x))                                 \
  __TRAM_BIT_FUNCTION(unsigned, stdc_count_zeros_##suffix, T, stdc_count_ones_##suffix(~__x))                          \
  __TRAM_BIT_FUNCTION(_Bool, stdc_has_single_bit_##suffix, T, __x && !(__x & (__x - 1)))                               \
  __TRAM_BIT_FUNCTION(unsigned, stdc_bit_width_##suffix, T, 8 * sizeof __x - stdc_leading_zeros_##suffix(__x))         \
  __TRAM_BIT_FUNCTION(T, stdc_bit_floor_##suffix, T, __x ? (T)1 << (stdc_bit_width_##suffix(__x) - 1) : 0)             \
  __TRAM_BIT_FUNCTION(T, stdc_bit_ceil_##suffix, T, __x > 1 ? (T)(stdc_bit_floor_##suffix(__x - 1) << 1) : 1)

__TRAM_BIT_FUNCTIONS(unsigned char, uc)
__TRAM_BIT_FUNCTIONS(unsigned short, us)
__TRAM_BIT_FUNCTIONS(unsigned int, ui)
__TRAM_BIT_FUNCTIONS(unsigned long, ul)
__TRAM_BIT_FUNCTIONS(unsigned long long, ull)

#define __TRAM_BITS(name, x)                                                                                           \
  (_Generic((x), unsigned char: name##_uc, unsigned _BitInt(8): name##_uc,                                             \
                 unsigned short: name##_us, unsigned _BitInt(16): name##_us,                                           \
                 unsigned int: name##_ui, unsigned _BitInt(32): name##_ui, unsigned long: name##_ul,                   \
                 unsigned long long: name##_ull, unsigned _BitInt(64): name##_ull)(x))

#define stdc_leading_zeros(x) __TRAM_BITS(stdc_leading_zeros, x)
#define stdc_leading_ones(x) __TRAM_BITS(stdc_leading_ones, x)
#define stdc_trailing_zeros(x) __TRAM_BITS(stdc_trailing_zeros, x)
#define stdc_trailing_ones(x) __TRAM_BITS(stdc_trailing_ones, x)
#define stdc_first_leading_one(x) __TRAM_BITS(stdc_first_leading_one, x)
#define stdc_first_leading_zero(x) __TRAM_BITS(stdc_first_leading_zero, x)
#define stdc_first_trailing_one(x) __TRAM_BITS(stdc_first_trailing_one, x)
#define stdc_first_trailing_zero(x) __TRAM_BITS(stdc_first_trailing_zero, x)
#define stdc_count_ones(x) __TRAM_BITS(stdc_count_ones, x)
#define stdc_count_zeros(x) __TRAM_BITS(stdc_count_zeros, x)
#define stdc_has_single_bit(x) __TRAM_BITS(stdc_has_single_bit, x)
#define stdc_bit_width(x) __TRAM_BITS(stdc_bit_width, x)
#define stdc_bit_floor(x) ((__typeof__(x))__TRAM_BITS(stdc_bit_floor, x))
#define stdc_bit_ceil(x) ((__typeof__(x))__TRAM_BITS(stdc_bit_ceil, x))

#endif
