int shared[] = {100, 200};

static int private = 1000;
static int helper(int value) { return value * private++; }
int (*const hook)(int) = helper;

int count(void) { return ++shared[1]; }
int other_name(void) __attribute__((alias("count")));
int replaceable(void) { return 2; }
int defined_elsewhere(int value) { return value - 1; }
