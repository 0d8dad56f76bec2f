/* Signals, which only `raise` and `abort` send. As in POSIX, a handler stays installed, and its signal waits while
   the handler runs. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#define BIT(number) ((sigset_t)1 << (number))
#define UNCATCHABLE (BIT(SIGKILL) | BIT(SIGSTOP))
#define IGNORED_BY_DEFAULT (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH))

extern _sig_func_ptr __tram_at_abort;

static struct sigaction actions[NSIG];
static sigset_t blocked, pending;

static int is_signal(int number) { return number > 0 && number < NSIG; }

static void deliver(int number) {
  _sig_func_ptr handler = actions[number].sa_handler;
  if (handler == SIG_DFL && !(IGNORED_BY_DEFAULT & BIT(number)))
    _exit(128 + number);
  if (handler == SIG_DFL || handler == SIG_IGN)
    return;
  sigset_t before = blocked;
  blocked |= (actions[number].sa_mask | BIT(number)) & ~UNCATCHABLE;
  handler(number);
  blocked = before;
}

static void deliver_pending(void) {
  for (sigset_t ready; (ready = pending & ~blocked);) {
    int number = __builtin_ctz(ready);
    pending &= ~BIT(number);
    deliver(number);
  }
}

int raise(int number) {
  if (!is_signal(number))
    return number ? (errno = EINVAL, -1) : 0;
  pending |= BIT(number);
  deliver_pending();
  return 0;
}

static void force(int number) {
  blocked &= ~BIT(number);
  raise(number);
}

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  if (!is_signal(number) || (action && UNCATCHABLE & BIT(number)))
    return errno = EINVAL, -1;
  struct sigaction previous = actions[number];
  if (action) {
    actions[number] = *action;
    pending &= action->sa_handler == SIG_IGN ? ~BIT(number) : -1;
    __tram_at_abort = force;
  }
  if (old)
    *old = previous;
  return 0;
}

_sig_func_ptr signal(int number, _sig_func_ptr handler) {
  struct sigaction action = {.sa_handler = handler};
  return sigaction(number, &action, &action) ? SIG_ERR : action.sa_handler;
}

int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
  if (set && how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
    return errno = EINVAL, -1;
  sigset_t previous = blocked;
  if (set)
    blocked = (how == SIG_BLOCK ? blocked | *set : how == SIG_UNBLOCK ? blocked & ~*set : *set) & ~UNCATCHABLE;
  if (old)
    *old = previous;
  deliver_pending();
  return 0;
}

int sigpending(sigset_t *set) { return *set = pending, 0; }

struct __tram_jump *__tram_save_mask(sigjmp_buf buffer, int saves) {
  buffer->__has_mask = saves, buffer->__mask = blocked;
  return buffer->__jump;
}

void siglongjmp(sigjmp_buf buffer, int result) {
  if (buffer->__has_mask)
    sigprocmask(SIG_SETMASK, &buffer->__mask, NULL);
  longjmp(buffer->__jump, result);
}
