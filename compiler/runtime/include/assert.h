/* This file has no guard, since NDEBUG may have changed. */
#include <newlib.h>

#undef assert

__TRAM_BEGIN_C
void __assert(const char *, int, const char *) __attribute__((__noreturn__));
void __assert_func(const char *, int, const char *, const char *) __attribute__((__noreturn__));
__TRAM_END_C

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __assert_func(__FILE__, __LINE__, __extension__ __func__, #__VA_ARGS__))
#endif

#if __STDC_VERSION__ >= 201112L && __STDC_VERSION__ < 202311L
#define static_assert _Static_assert
#endif
