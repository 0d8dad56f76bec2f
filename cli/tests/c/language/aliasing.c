/* Loads and stores that may or may not touch the same memory, in loops that invite overlapping. */
#include "../show.h"

static int words[40];

static NOINLINE void smear(int *to, const int *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i] + from[i + 1];
}

static NOINLINE void add_apart(int *restrict to, const int *restrict from, int count) {
    for (int i = 0; i < count; i++) to[i] += from[i];
}

static NOINLINE void recur(int count) {
    for (int i = 3; i < count; i++) words[i] = words[i - 3] - words[i - 1];
}

static NOINLINE void histogram(const unsigned char *bins, int count) {
    while (count--) words[*bins++ & 3]++;
}

static NOINLINE int through_bytes(int *word, unsigned char *bytes) {
    *word = 0;
    bytes[1] = bytes[2] = 0x5a;
    return *word;
}

/* The load and the store must not happen when their conditions fail. */
static NOINLINE int guarded(const int *maybe, int *out, int divisor) {
    int value = maybe ? *maybe : -1;
    if (divisor) *out = value / divisor;
    return value;
}

static void show_words(void) { SHOW_EACH(int, words, 1, a); }

int main(void) {
    for (int i = 0; i < COUNT(words); i++) words[i] = i;
    for (int count = 0; count < 10; count++) {
        smear(words + (count & 3), words + 1, count);
        add_apart(words + 20, words, count);
        recur(count);
        histogram((const unsigned char *)"aabacddddb", count);
        show_words();
    }
    SHOW(through_bytes(words, (unsigned char *)words + OPAQUE(0)));
    SHOW(guarded(OPAQUE((int *)0), words + 1, OPAQUE(0)) + guarded(words + 5, words + 2, OPAQUE(3)));
    show_words();
    return 0;
}
