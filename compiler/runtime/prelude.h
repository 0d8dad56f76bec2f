/* Every source starts with this. It mends what clang, which compiles for another target here, would get wrong. */

#define __builtin_extract_return_addr(address) ((void *)(address))
#define __builtin_frob_return_addr(address) ((void *)(address))
#define __builtin___clear_cache(start, end) ((void)(start), (void)(end))

/* Gives a variable an address of its own. */
#define _TRAM_AT(address) __attribute__((__used__, __annotate__("tram_at", (unsigned long)(address))))

/* clang ignores this attribute of GCC's, and would then read each member in the wrong order. */
#define scalar_storage_order(order) _Pragma("GCC error \"the attribute `scalar_storage_order` is not supported\"")
#define __scalar_storage_order__(order) scalar_storage_order(order)

/* clang refuses the keyword for SPARC, but has the type. The driver mends the literals. */
#ifndef __FLT16_MAX__
typedef __typeof__(__builtin_inff16()) __tram_float16;
#define _Float16 __tram_float16
#define __FLT16_DECIMAL_DIG__ 5
#define __FLT16_DENORM_MIN__ ((_Float16)0x1p-24f)
#define __FLT16_DIG__ 3
#define __FLT16_EPSILON__ ((_Float16)0x1p-10f)
#define __FLT16_HAS_DENORM__ 1
#define __FLT16_HAS_INFINITY__ 1
#define __FLT16_HAS_QUIET_NAN__ 1
#define __FLT16_MANT_DIG__ 11
#define __FLT16_MAX_10_EXP__ 4
#define __FLT16_MAX_EXP__ 16
#define __FLT16_MAX__ ((_Float16)65504.0f)
#define __FLT16_MIN_10_EXP__ (-4)
#define __FLT16_MIN_EXP__ (-13)
#define __FLT16_MIN__ ((_Float16)0x1p-14f)
#define __FLT16_NORM_MAX__ __FLT16_MAX__

/* Its builtins for that type would be given integers. */
#define __builtin_ceilf16(x) ((_Float16)__builtin_ceilf((_Float16)(x)))
#define __builtin_cosf16(x) ((_Float16)__builtin_cosf((_Float16)(x)))
#define __builtin_expf16(x) ((_Float16)__builtin_expf((_Float16)(x)))
#define __builtin_exp2f16(x) ((_Float16)__builtin_exp2f((_Float16)(x)))
#define __builtin_fabsf16(x) ((_Float16)__builtin_fabsf((_Float16)(x)))
#define __builtin_floorf16(x) ((_Float16)__builtin_floorf((_Float16)(x)))
#define __builtin_logf16(x) ((_Float16)__builtin_logf((_Float16)(x)))
#define __builtin_log10f16(x) ((_Float16)__builtin_log10f((_Float16)(x)))
#define __builtin_log2f16(x) ((_Float16)__builtin_log2f((_Float16)(x)))
#define __builtin_rintf16(x) ((_Float16)__builtin_rintf((_Float16)(x)))
#define __builtin_roundf16(x) ((_Float16)__builtin_roundf((_Float16)(x)))
#define __builtin_roundevenf16(x) ((_Float16)__builtin_roundevenf((_Float16)(x)))
#define __builtin_sinf16(x) ((_Float16)__builtin_sinf((_Float16)(x)))
#define __builtin_sqrtf16(x) ((_Float16)__builtin_sqrtf((_Float16)(x)))
#define __builtin_tanf16(x) ((_Float16)__builtin_tanf((_Float16)(x)))
#define __builtin_truncf16(x) ((_Float16)__builtin_truncf((_Float16)(x)))
#define __builtin_copysignf16(x, y) ((_Float16)__builtin_copysignf((_Float16)(x), (_Float16)(y)))
#define __builtin_fmaxf16(x, y) ((_Float16)__builtin_fmaxf((_Float16)(x), (_Float16)(y)))
#define __builtin_fminf16(x, y) ((_Float16)__builtin_fminf((_Float16)(x), (_Float16)(y)))
#define __builtin_fmodf16(x, y) ((_Float16)__builtin_fmodf((_Float16)(x), (_Float16)(y)))
#define __builtin_powf16(x, y) ((_Float16)__builtin_powf((_Float16)(x), (_Float16)(y)))
#define __builtin_fmaf16(x, y, z) ((_Float16)((double)(_Float16)(x) * (_Float16)(y) + (_Float16)(z)))
#endif

