/* Structures and unions passed, returned and copied by value. */
#include "../show.h"

struct tiny { char only; };
struct odd { char bytes[7]; };
struct mixed { char tag; long long wide; short half; };
struct large { int words[40]; };
union either { int number; struct odd odd; };

static NOINLINE struct tiny next(struct tiny tiny) { return (struct tiny){(char)(tiny.only + 1)}; }

static NOINLINE struct odd reverse(char salt, struct odd odd) {
    struct odd reversed;
    for (int i = 0; i < 7; i++) reversed.bytes[i] = odd.bytes[6 - i] ^ salt;
    return reversed;
}

static NOINLINE struct mixed combine(struct mixed a, struct tiny between, struct mixed b) {
    a.wide += b.wide, a.half -= b.half, a.tag = between.only;
    return a;
}

/* It changes its own copy, which the caller must not see. */
static NOINLINE struct large spoil(struct large large, int depth) {
    large.words[depth] = -large.words[39 - depth];
    return depth ? spoil(large, depth - 1) : large;
}

static NOINLINE union either keep(union either either) { return either; }

int main(void) {
    SHOW(next(next((struct tiny){OPAQUE(40)})).only);
    struct odd odds[2] = {{"abcdefg"}, {"hijklmn"}};
    odds[1] = reverse(1, odds[1]);
    odds[0] = keep((union either){.odd = reverse(2, odds[OPAQUE(0)])}).odd;
    for (int i = 0; i < 7; i++) SHOW(odds[0].bytes[i] << 8 | odds[1].bytes[i]);

    struct mixed mixed = {1, OPAQUE(0x1ffffffff), 3};
    struct mixed sum = combine(mixed, (struct tiny){9}, (struct mixed){4, 5, 6});
    SHOW(sum.wide + sum.half + sum.tag);
    SHOW(mixed.wide);

    struct large large;
    for (int i = 0; i < 40; i++) large.words[i] = i + OPAQUE(100);
    struct large spoilt = spoil(large, 5);
    SHOW_EACH(int, large.words, 1, a);
    SHOW_EACH(int, spoilt.words, 1, a);
    return 0;
}
