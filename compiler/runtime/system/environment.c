/* What newlib expects of a system, on a machine with no clock, no signals and no environment. */
#include <errno.h>
#include <reent.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static struct _reent state = {._new._reent = {._rand_next = 1,
                                              ._r48 = {{_RAND48_SEED_0, _RAND48_SEED_1, _RAND48_SEED_2},
                                                       {_RAND48_MULT_0, _RAND48_MULT_1, _RAND48_MULT_2},
                                                       _RAND48_ADD}}};
struct _reent *_impure_ptr = &state;

clock_t clock(void) { return -1; }

time_t time(time_t *now) { return now ? *now = -1 : -1; }

char *getenv(const char *name) { return NULL; }

char *_getenv_r(struct _reent *state, const char *name) { return NULL; }

int system(const char *command) { return command ? -1 : 0; }

static _sig_func_ptr handlers[NSIG];

_sig_func_ptr signal(int number, _sig_func_ptr handler) {
  if (number <= 0 || number >= NSIG) {
    errno = EINVAL;
    return SIG_ERR;
  }
  _sig_func_ptr previous = handlers[number];
  handlers[number] = handler;
  return previous;
}

int raise(int number) {
  if (number <= 0 || number >= NSIG)
    return -1;
  if (handlers[number] == SIG_DFL)
    _exit(128 + number);
  if (handlers[number] != SIG_IGN)
    handlers[number](number);
  return 0;
}

/* Wide characters need no conversion to Unicode and back. */
wint_t _jp2uc_l(wint_t c, struct __locale_t *locale) { return c; }
wint_t _uc2jp_l(wint_t c, struct __locale_t *locale) { return c; }
