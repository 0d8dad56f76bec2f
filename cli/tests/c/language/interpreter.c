/* Loops round a switch, whose cases each get a copy of it: with calls, inner loops, a default, and one within another. */
#include "../show.h"

static volatile unsigned seed = 7;
static unsigned char code[400];

static NOINLINE unsigned twist(unsigned x) { return x ^ x >> 7; }

static NOINLINE unsigned run(const unsigned char *pc, int depth) {
    unsigned a = 1, b = 2, c = 3, d = 4;
    for (;;) {
        unsigned op = *pc++;
        switch (op) {
        case 0: a += b; break;
        case 1: b = twist(b) + op; break;
        case 2: c ^= *pc++; break;
        case 3: for (unsigned i = 0; i < (a & 3); i++) d += d << 2; break;
        case 4: if (a & 1) continue; a = c - d; /* fall through */
        case 5: d = a, a = b, b = c, c = d + 1; break;
        case 6: if (depth) c += run(code + 380, depth - 1); break;
        case 7:
            for (int more = 1; more && *pc != 99;) switch (*pc++) {
                case 0: a++; break;
                case 1: b -= a; break;
                case 2: c += b; break;
                case 3: d ^= c; break;
                default: more = 0;
                }
            break;
        case 99: return a + 3 * b + 5 * c + 7 * d + (pc - code);
        default: b += op;
        }
    }
}

static NOINLINE unsigned count(int n) {
    unsigned total = 0, last = 0;
    for (int i = 0; i < n; i++) switch (last = code[i]) {
        case 0: total += i; break;
        case 1: total = ~total; break;
        case 2: total <<= 1; break;
        case 3: total -= 9; break;
        case 5: i++; break;
        }
    return total + last;
}

int main(void) {
    for (unsigned round = 0, x = seed; round < 5; round++) {
        for (int i = 0; i < 400; i++) x += (x << 2) + 77, code[i] = i < 396 ? (x >> 20 & 7) + (x >> 28 & 3) : 99;
        SHOW(run(code, 1));
        SHOW(count(round << 6));
    }
    return 0;
}
