#include <stdio.h>

volatile unsigned seed = 7, rounds = 200, done;

int main(void) {
    unsigned state = seed, sum = 0, count = rounds;
    for (unsigned i = 0; i < count; i++) {
        state = ((state ^ (state >> 3)) + i) ^ ((state & sum) | (state << 5));
        sum += state;
    }
    seed = sum;
    done = 0x12345678;
    puts("scrambled");
    return 0;
}
