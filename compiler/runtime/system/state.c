/* What newlib expects of a system: the one thread's state, and the C locale's characters. */
#include <reent.h>
#include <wchar.h>

static struct _reent state = {._new._reent = {._rand_next = 1,
                                              ._r48 = {{_RAND48_SEED_0, _RAND48_SEED_1, _RAND48_SEED_2},
                                                       {_RAND48_MULT_0, _RAND48_MULT_1, _RAND48_MULT_2},
                                                       _RAND48_ADD}}};
struct _reent *_impure_ptr = &state;

int *__signgam(void) { return &_REENT_SIGNGAM(&state); }

/* Wide characters need no conversion to Unicode and back. */
wint_t _jp2uc_l(wint_t c, struct __locale_t *locale) { return c; }
wint_t _uc2jp_l(wint_t c, struct __locale_t *locale) { return c; }
