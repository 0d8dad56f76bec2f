#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Only a program that can handle signals sets this, so it costs the others nothing. */
_sig_func_ptr __tram_at_abort;

/* The status is what a shell reports for the signal. */
void abort(void) {
  if (__tram_at_abort)
    __tram_at_abort(SIGABRT);
  _exit(128 + SIGABRT);
}

void _Exit(int status) { _exit(status); }

/* What `-fstack-protector` and `_FORTIFY_SOURCE` call when they find an overflow. */
void __stack_chk_fail(void) { abort(); }
void __chk_fail(void) { abort(); }

/* There is no source of randomness. No string or line can hold these bytes. */
unsigned __stack_chk_guard = 0x000aff0d;
