#include <stdio.h>

enum mode { OFF, LOW_PASS, HIGH_PASS };
typedef struct filter {
    short taps[4];
    enum mode mode;
    unsigned ready : 1;
    int shift : 5;
    const char *name;
    struct filter *next;
} filter_t;

filter_t filter = {{3, -5, 7, 11}, LOW_PASS, 1, -3, "smooth", &filter};
int history[12];
double gain = 1.5;

static int scale(int x, int by) {
    int product = x * by;
    return product;
}

static int apply(filter_t *f, int sample) {
    static int calls;
    int sum = 0;
    for (int k = 0; k < 4; k++)
        sum += scale(sample, f->taps[k]);
    calls++;
    return sum;
}

static int depth(int n) {
    int row[n + 1];
    row[n] = n;
    if (n == 0)
        return 0;
    return depth(n - 1) + row[n];
}

int main(void) {
    int total = 0;
    char text[8] = "hi\n";
    for (int i = 0; i < 3; i++) {
        history[i] = apply(&filter, i + 1);
        total += history[i];
    }
    total += depth(2);
    printf("%d %s", total, text);
    return 0;
}
