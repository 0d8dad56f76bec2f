// Stores that the optimiser drops, along with the blocks that held them.
volatile int input = 7, output;
int chosen = 1, merged = 1, nested = 1, counted = 1, repeated = 1;

static void choose(int x) {
    if (x & 1)
        chosen = 2;
}

__attribute__((noinline)) static void show(void) { output = repeated; }

int main(void) {
    int x = input;
    choose(x);
    output = x;
    chosen += x;

    if (x & 2)
        merged = 3;
    else
        merged = 4;
    output = x + 1;
    merged += x;

    if (x & 4) {
        if (x & 1)
            nested = 5;
    }
    output = x + 2;
    nested += x;

    for (int i = 0; i < x; i++)
        counted += 2;
    output = x + 3;
    counted ^= x;

    for (int i = 0; i < 3; i++) {
        repeated = 8;
        output = i;
        repeated = x + i;
        show();
    }

    // The body runs ahead of the test.
    for (int i = 0; i < input; i++) {
        int unused = i > x ? i : counted;
        unused += x;
    }
    output = chosen + merged + nested + counted;
    return 0;
}
