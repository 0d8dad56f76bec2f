/* Values of which the program needs only some bits, and memory that is copied whole. */
#include <string.h>

struct point { short x, y; unsigned char tag : 3; signed char s : 4; };
volatile int seed = 7;
int total, counts[4], never_read;
static int state = 3;
struct point points[3];

static int step(int k, int *out) {
    int old = state;
    state = state * 5 + k;
    if (k & 1)
        *out += old;
    else
        *out -= k;
    state &= 255;
    return old;
}

__attribute__((noinline)) int recur(int n, unsigned char c) {
    signed char d = c * 3;
    if (n == 0)
        return d;
    int r = recur(n - 1, c + 100);
    total += r;
    return r + d;
}

__attribute__((noinline)) long long wide(long long a, int b) {
    long long p = a * b;
    unsigned hi = p >> 32;
    p += hi;
    _Bool neg = p < 0;
    return neg ? -p : p;
}

/* LLVM cuts these constants down to the bits that are read. */
__attribute__((noinline)) signed char low_bits(int x) {
    int sum = x + 1120016;
    int product = x * 70001;
    int mixed = (x << 8) ^ 70001;
    short kept = product;
    int grown = x;
    for (int round = 0; round < 3; round++)
        grown += x << 4;
    total += grown & 7;
    total += kept;
    total += (mixed + x) & 255;
    return x - (sum >> 5);
}

/* Strength reduction replaces the counters from which these are described. */
static void count(void) {
    static volatile int rounds = 4, start = -26030;
    int late = start, rest = start;
    for (int i = 0; i < rounds; i++) {
        unsigned short low = i;
        late += rest != (rest ^ 7);
        rest = (rest | low) % 4;
    }
    for (int i = 0; i < rounds; i++) {
        unsigned short low = i;
        _Bool unused = 70000 - low;
    }
    start = rest;
    start = late;
}

int main(void) {
    count();
    int acc = 0, n = seed;
    never_read = 1;
    int local[4] = {1, 2, 3, 4};
    for (int i = 0; i < n; i++) {
        int o = step(i, &acc);
        counts[o & 3]++;
        local[i & 3] += o;
        switch (o % 4) {
        case 0: total += 2; break;
        case 1: total ^= acc; break;
        case 2: n--; break;
        default: continue;
        }
        never_read = i;
    }
    struct point a = {n, -n, 5, -3}, b;
    b = a;
    a.x++;
    points[1] = b;
    memcpy(&points[2], &a, sizeof a);
    memset(counts, 0, 8);
    int t = counts[2];
    counts[2] = counts[3];
    counts[3] = t;
    unsigned short u = acc * 1000;
    acc = recur(3, u);
    long long w = wide(-123456789012LL * n, acc);
    counts[1] = low_bits(acc);
    total = 0;
    total = w & 63;
    never_read = 9;
    return total + points[n & 1].tag + counts[n & 3] + local[n & 3];
}
