/* There is one floating-point environment: it rounds to nearest and has no exception flags. */
#ifndef _FENV_H
#define _FENV_H

#include <newlib.h>

typedef int fenv_t, fexcept_t;

#define FE_ALL_EXCEPT 0
#define FE_TONEAREST 0
#define FE_DFL_ENV ((const fenv_t *)-1)

static __inline__ int feclearexcept(int __flags) { return __flags; }
static __inline__ int feraiseexcept(int __flags) { return __flags; }
static __inline__ int fetestexcept(int __flags) { return (void)__flags, 0; }
static __inline__ int fegetexceptflag(fexcept_t *__to, int __flags) { return *__to = 0, __flags; }
static __inline__ int fesetexceptflag(const fexcept_t *__from, int __flags) { return (void)__from, __flags; }
static __inline__ int fegetround(void) { return FE_TONEAREST; }
static __inline__ int fesetround(int __mode) { return __mode != FE_TONEAREST; }
static __inline__ int fegetenv(fenv_t *__to) { return *__to = 0; }
static __inline__ int feholdexcept(fenv_t *__to) { return *__to = 0; }
static __inline__ int fesetenv(const fenv_t *__from) { return (void)__from, 0; }
static __inline__ int feupdateenv(const fenv_t *__from) { return (void)__from, 0; }

#if __TRAM_C23_VISIBLE
typedef int femode_t;
#define FE_DFL_MODE ((const femode_t *)-1)

static __inline__ int fesetexcept(int __flags) { return __flags; }
static __inline__ int fetestexceptflag(const fexcept_t *__from, int __flags) { return (void)__from, (void)__flags, 0; }
static __inline__ int fegetmode(femode_t *__to) { return *__to = 0; }
static __inline__ int fesetmode(const femode_t *__from) { return (void)__from, 0; }
#endif

#endif
