#include <stdlib.h>
#include <unistd.h>

extern void (*__tram_at_exit)(void);

/* A stack of handlers. The first 32, which C promises, need no heap. */
struct stack {
  unsigned count;
  void (*first[32])(void);
  struct further *top;
};

struct further {
  void (*handler)(void);
  struct further *below;
};

static struct stack at_exit, at_quick;

static int push(struct stack *stack, void (*handler)(void)) {
  if (stack->count < sizeof stack->first / sizeof *stack->first)
    return stack->first[stack->count++] = handler, 0;
  struct further *top = malloc(sizeof *top);
  if (!top)
    return -1;
  *top = (struct further){handler, stack->top};
  stack->top = top;
  return 0;
}

/* Each is popped before it is called, so it may register others, or call `exit`. */
static void call_all(struct stack *stack) {
  while (stack->count) {
    struct further *top = stack->top;
    if (top)
      stack->top = top->below, top->handler();
    else
      stack->first[--stack->count]();
  }
}

static void call_exit_handlers(void) { call_all(&at_exit); }

int atexit(void (*handler)(void)) {
  __tram_at_exit = call_exit_handlers;
  return push(&at_exit, handler);
}

int at_quick_exit(void (*handler)(void)) { return push(&at_quick, handler); }

void quick_exit(int status) {
  call_all(&at_quick);
  _exit(status);
}
