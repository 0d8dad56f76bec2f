/* Handlers, masks, and `abort`. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include "../show.h"

static volatile sig_atomic_t calls, depth;
static sigjmp_buf resume;

static void raise_again(int number) {
    SHOW(++depth);
    if (++calls < 3) raise(number);
    depth--;
}

static void leave(int number) { siglongjmp(resume, ++calls); }

static void end(int number) {
    fflush(stdout);
    _Exit(number == SIGABRT ? calls : 0);
}

int main(void) {
    SHOW(signal(SIGINT, raise_again) == SIG_DFL);
    SHOW(raise(SIGINT) + calls);
    SHOW(signal(SIGKILL, SIG_IGN) == SIG_ERR);
    SHOW(raise(0) + raise(SIGCHLD));

    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigprocmask(SIG_BLOCK, &set, NULL);
    SHOW(raise(SIGINT) + calls);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    SHOW(calls);

    sigaction(SIGTERM, &(struct sigaction){.sa_handler = leave}, NULL);
    if (sigsetjmp(resume, 1) < 7) raise(SIGTERM);
    SHOW(calls);

    signal(SIGABRT, leave);
    if (sigsetjmp(resume, 0) < 9) abort();
    signal(SIGABRT, end);
    abort();
}
