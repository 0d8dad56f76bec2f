// What optimisers like to rearrange. Every variable has a value from its declaration on, so that two builds agree.
volatile int seed = 12345, count = 21;
int samples[32], results[32], peak, hits;
struct state {
    int position;
    short last[4];
    long long energy;
} state;

static int next(unsigned *random) {
    *random = *random * 1103515245u + 12345u;
    int drawn = (int)(*random >> 16 & 1023) - 512;
    return drawn;
}

static short saturate(int x) {
    if (x > 300)
        x = 300;
    if (x < -300)
        x = -300;
    return x;
}

__attribute__((noinline)) static int dot(const int *a, const int *b, int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) {
        int product = a[i] * b[i];
        sum += product;
    }
    return sum;
}

__attribute__((noinline)) static void scale(int *restrict to, const int *restrict from, int n, int by) {
    for (int i = 0; i < n; i++) {
        int scaled = from[i] * by;
        to[i] = scaled + (scaled >> 3);
    }
}

static void push(struct state *s, int sample) {
    s->last[s->position & 3] = saturate(sample);
    s->position++;
    s->energy += (long long)sample * sample;
}

static int walk(int from, int to) {
    if (to - from < 3)
        return samples[from];
    int middle = (from + to) / 2;
    int left = walk(from, middle);
    int right = walk(middle, to);
    hits += left < right;
    return left ^ right << 1;
}

static int interpret(int steps) {
    int accumulator = 1;
    for (int at = 0; at < steps; at++) {
        int operand = samples[at];
        switch (operand & 7) {
        case 0:
            accumulator += operand;
            break;
        case 1:
            accumulator ^= operand;
            break;
        case 2:
            accumulator = 7;
            break;
        case 3:
            hits++;
            break;
        case 5:
            accumulator -= at;
            continue;
        default:
            accumulator <<= 1;
        }
        accumulator &= 0xffff;
    }
    return accumulator;
}

int phase = 1, flag = -5;

/* Nothing is left of this loop but its last store. */
static void turn(int *angle) {
    *angle = 2;
    for (int round = 0; round < 4; round++)
        *angle ^= round + 5;
}

int main(void) {
    unsigned random = seed;
    int n = count;
    for (int i = 0; i < n; i++) {
        int sample = next(&random);
        samples[i] = sample;
        if (sample > peak)
            peak = sample;
        if (sample > 0 && (sample & 1))
            hits++;
        push(&state, sample);
    }
    scale(results, samples, n, n - 18);
    int total = dot(samples, results, n);
    int previous = 0, current = 1;
    while (current < n * 9) {
        int sum = previous + current;
        previous = current;
        current = sum;
    }
    unsigned crc = total;
    for (int bit = 0; bit < 8; bit++)
        crc = crc & 1 ? crc >> 1 ^ 0xedb88320 : crc >> 1;
    turn(&phase);
    // With its last store dropped, the flag has two values, and fits a bit.
    if (n > 3)
        flag = 0;
    total += flag;
    flag = 1;
    total += flag;
    total += walk(0, n);
    total += interpret(n);
    seed = total + crc + previous + peak + hits + state.energy + state.last[n & 3] + state.position + phase;
    return 0;
}
