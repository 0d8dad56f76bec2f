/* Linkage across files: external, static, weak, inline and aliased names. */
#include "../../show.h"

extern int shared[];
extern int (*const hook)(int);
extern int absent(void) __attribute__((weak));
int count(void), other_name(void);

static int private = 1;
static int helper(int value) { return value + private++; }
__attribute__((weak)) int replaceable(void) { return 1; }
inline int defined_elsewhere(int value) { return value - 1; }

int main(void) {
    SHOW(helper(10) + hook(10));
    count();
    SHOW(other_name() + shared[OPAQUE(1)]);
    SHOW(replaceable());
    SHOW(defined_elsewhere(OPAQUE(5)));
    SHOW(absent ? absent() : -1);
    return 0;
}
