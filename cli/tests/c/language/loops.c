/* Loops that get unrolled and pipelined: every small count, odd steps, and arrays that overlap by any distance. */
#include "../show.h"

static volatile int zero;
static unsigned words[96], sum;
static unsigned char text[64];

static void reset(void) {
    for (int i = 0; i < 96; i++) words[i] = (i + zero) * 2654435761u;
}

static void note(unsigned value) { sum = sum * 31 + value; }

static void note_words(void) {
#pragma nounroll
    for (int i = 0; i < 96; i++) note(words[i]);
}

static NOINLINE void square(unsigned *to, const unsigned *from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i] * from[i] + 1;
}

static NOINLINE void downwards(unsigned *to, const unsigned *from, int n) {
    while (n--) to[n] += from[n] * 3 ^ from[n + 1];
}

static NOINLINE void butterflies(unsigned *x, int half, int n) {
    for (int k = 0; k < n; k++) {
        unsigned a = x[k], b = x[k + half] * 77;
        x[k] = a + b, x[k + half] = a - b;
    }
}

static NOINLINE void strided(unsigned *x, int stride, int n) {
    for (int i = 0; i < n; i++) x[i * stride] = x[i * stride + 2] * 5 + 1;
}

static NOINLINE unsigned by_threes(const unsigned *x, const unsigned *end) {
    unsigned total = 0;
    for (; x != end; x += 3) total += x[0] * x[2];
    return total;
}

static NOINLINE unsigned below(unsigned from, unsigned to) {
    unsigned total = 0;
    do total = total * 3 + words[from & 63];
    while ((from += 4) < to);
    return total + from;
}

static inline void promised(unsigned *restrict to, const unsigned *restrict from, int n) {
    for (int i = 0; i < n; i++) to[i] = from[i * 7 & 15] * 11;
}

static NOINLINE int match(const unsigned char *a, const unsigned char *b, int most) {
    int n = 0;
    while (n < most && a[n] == b[n]) n++;
    return n;
}

static NOINLINE unsigned hash(const unsigned char *at) {
    unsigned total = 0;
    while (*at) total = total * 33 + *at++;
    return total;
}

static NOINLINE unsigned depth(unsigned n) { return n < 2 ? n : (depth(n / 2) ^ n) + 3 * depth(n / 3); }

int main(void) {
    for (int n = zero; n < 21; n += 1 + n / 10) {
        for (int distance = zero - 10; distance <= 10; distance += 1 + (n & 1)) {
            reset();
            square(words + 12 + distance, words + 12, n);
            downwards(words + 50 + distance, words + 50, n);
            butterflies(words + 30, distance, n);
            strided(words + 60, distance / 6, n);
            promised(words + 20 + zero, words + zero, n);
            note_words();
        }
        for (int i = 0; i < 64; i++) text[i] = i == n ? 0 : 1 + i % 32;
        note(by_threes(words, words + 3 * n) + below(n, 5 * n) + below(9, n) + below(-3u * n - 9, -6u));
        note(match(text, text + 32, 19) + hash(text) + depth(7 * n));
        SHOW(sum);
    }
    return 0;
}
