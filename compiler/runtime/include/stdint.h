/* newlib's, and what C23 adds. */
#include <newlib.h>
#include <newlib/stdint.h>

#ifndef _TRAM_STDINT_H
#define _TRAM_STDINT_H

/* newlib takes `wint_t` to be unsigned. */
#ifndef __WINT_UNSIGNED__
#undef WINT_MIN
#define WINT_MIN (-WINT_MAX - 1)
#endif

#if __TRAM_C23_VISIBLE
#define INT8_WIDTH 8
#define UINT8_WIDTH 8
#define INT_LEAST8_WIDTH 8
#define UINT_LEAST8_WIDTH 8
#define INT_FAST8_WIDTH 8
#define UINT_FAST8_WIDTH 8
#define INT16_WIDTH 16
#define UINT16_WIDTH 16
#define INT_LEAST16_WIDTH 16
#define UINT_LEAST16_WIDTH 16
#define INT_FAST16_WIDTH 16
#define UINT_FAST16_WIDTH 16
#define INT32_WIDTH 32
#define UINT32_WIDTH 32
#define INT_LEAST32_WIDTH 32
#define UINT_LEAST32_WIDTH 32
#define INT_FAST32_WIDTH 32
#define UINT_FAST32_WIDTH 32
#define INT64_WIDTH 64
#define UINT64_WIDTH 64
#define INT_LEAST64_WIDTH 64
#define UINT_LEAST64_WIDTH 64
#define INT_FAST64_WIDTH 64
#define UINT_FAST64_WIDTH 64
#define INTMAX_WIDTH 64
#define UINTMAX_WIDTH 64
#define INTPTR_WIDTH __INTPTR_WIDTH__
#define UINTPTR_WIDTH __UINTPTR_WIDTH__
#define PTRDIFF_WIDTH __PTRDIFF_WIDTH__
#define SIG_ATOMIC_WIDTH 32
#define SIZE_WIDTH __SIZE_WIDTH__
#define WCHAR_WIDTH 32
#define WINT_WIDTH 32
#endif

#endif
