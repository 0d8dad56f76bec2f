// Values whose instructions the optimiser rewrites, or copies, under their records.
volatile int input = -8388621, other = 1000, rounds = 3, output, table[4];
unsigned char cleared;

static void regrouped(int x, int y) {
    int sum = x + other;
    int difference = x - y;
    output = x;
    output = y << 8 != difference - sum;
}

static void unrolled(int x, int y) {
    signed char last = 0;
    for (int i = 0; i < rounds; i++)
        last ^= y + i;
    for (int i = 0; i < 3; i++) {
        last = (i ^ last) > -7 ? i ^ last : x;
    }
    if (other & 2) {
    } else {
        table[(other > x ? other : last) & 3] = last + x;
    }
}

static void shifted(int x, int y) {
    int rest = x % 16;
    output = y;
    output = y / 16 > rest * 512 ? y : x;
}

static void forgotten(int x) {
    cleared ^= x;
    int doubled = x * 2;
    cleared = x << 8;
    output = doubled;
}

static void passed_round(int x) {
    int scaled = x * 77, zero = x - x;
    output = scaled & 3;
    for (int i = 0; i < 3; i++)
        scaled += zero;
    for (int i = 0; i < rounds; i++)
        output = i;
}

static void chosen(int x) {
    for (int i = 0; i < rounds; i++)
        x = -55207;
    output = table[x & 3];
}

int main(void) {
    int x = input, y = other;
    regrouped(x, y);
    unrolled(x, x + 75);
    shifted(x * 77, y);
    forgotten(x);
    passed_round(x);
    chosen(x);
    return 0;
}
