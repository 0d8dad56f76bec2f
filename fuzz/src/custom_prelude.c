#include <stdint.h>
#include <stdio.h>

struct result {
    uint32_t out[2];
};

static TABLE_SPACE uint32_t table[16] = {
    0, 1, 2, 0x7f, 0x80, 0xffff, 0x8000, 0x12345678, 0x7fffffff, 0x80000000, 0xdeadbeef, 0xffffff80, 0xffffffff, 1, 0, 31,
};
static volatile unsigned passes = 48;

/* Runs a statement that sets `result` from `in0` to `in3`. Each pass changes the table, so loads must keep their order. */
#define EXERCISE(title, statement)                                                \
    do {                                                                          \
        uint32_t sum = 0;                                                         \
        for (unsigned pass = 0, count = passes; pass < count; pass++) {           \
            uint32_t in0 = table[pass & 15], in1 = table[(pass + pass / 4) & 15]; \
            uint32_t in2 = table[sum & 15], in3 = sum;                            \
            struct result result = {{0, 0}};                                      \
            statement;                                                            \
            sum = (sum << 1) + sum + (sum >> 31) + result.out[0] + pass;          \
            table[13] = sum ^= result.out[1];                                     \
        }                                                                         \
        printf("%s: %x\n", title, (unsigned)sum);                                 \
    } while (0)
