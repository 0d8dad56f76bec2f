/* Function pointers, recursion, and more arguments and live values than there are registers. */
#include "../show.h"

static int twice(int value) { return 2 * value; }
static int negate(int value) { return -value; }
typedef int (*unary)(int);
static unary table[] = {twice, negate, 0};

static NOINLINE unary choose(int which) { return table[which]; }

static NOINLINE int ackermann(int m, int n) {
    return m == 0 ? n + 1 : n == 0 ? ackermann(m - 1, 1) : ackermann(m - 1, ackermann(m, n - 1));
}

static int is_odd(unsigned n);
static NOINLINE int is_even(unsigned n) { return n == 0 || is_odd(n - 1); }
static NOINLINE int is_odd(unsigned n) { return n != 0 && is_even(n - 1); }

static NOINLINE long long shuffle(int depth, char a, long long b, short c, int d, long long e, int f, int g, int h,
                                  int i, long long j, unsigned char k) {
    if (depth == 0) return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + j + k;
    return shuffle(depth - 1, (char)k, j, (short)i, h, b, g, f, d, c, e, (unsigned char)a);
}

static volatile unsigned inputs[40];

static NOINLINE unsigned many_live_values(unary function) {
#define EIGHT(m, p) m(p##0) m(p##1) m(p##2) m(p##3) m(p##4) m(p##5) m(p##6) m(p##7)
#define FORTY(m) EIGHT(m, 00) EIGHT(m, 01) EIGHT(m, 02) EIGHT(m, 03) EIGHT(m, 04)
#define LOAD(n) unsigned value##n = inputs[n];
#define USE(n) sum = (sum << 1) ^ value##n;
    FORTY(LOAD)
    unsigned sum = (unsigned)function(21);
    FORTY(USE)
    return sum;
}

int main(void) {
    for (int i = 0; choose(i); i++) SHOW(choose(i)(OPAQUE(21)));
    SHOW(choose(OPAQUE(1)) == negate);
    SHOW(ackermann(OPAQUE(2), 3));
    SHOW(is_even(OPAQUE(31)));
    for (int depth = 0; depth < 4; depth++)
        SHOW(shuffle(depth, -1, 1LL << 40, -3, 4, -(5LL << 33), 6, 7, 8, 9, 10, 250));
    for (unsigned i = 0; i < 40; i++) inputs[i] = i * 0x1234567;
    SHOW(many_live_values(choose(OPAQUE(0))));
    return 0;
}
