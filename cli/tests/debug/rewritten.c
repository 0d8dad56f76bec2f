// Values whose instructions the optimiser rewrites, or copies, under their records.
volatile int input = -8388621, other = 1000, output;
unsigned char cleared;

static void regrouped(int x, int y) {
    int difference = x - y;
    int sum = x * 3;
    output = (sum - y) - difference;
}

static void unrolled(int x) {
    signed char last = x;
    for (int i = 0; i < 3; i++) {
        output = last;
        last = (i ^ last) > -7 ? i ^ last : x >> 3;
        output = last * last;
    }
    output = x;
}

static void shifted(int x, int y) {
    int rest = x % 16;
    output = y;
    output = y / 16 > rest * 512 ? y : x;
}

static void forgotten(int x) {
    output = cleared;
    cleared ^= x;
    output = x;
    cleared = x << 8;
    output = cleared;
}

int main(void) {
    int x = input, y = other;
    regrouped(x, y);
    unrolled(x);
    shifted(x * 77, y);
    forgotten(x);
    return 0;
}
