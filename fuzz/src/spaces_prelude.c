#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct record {
    int16_t halves[3];
    uint32_t words[11];
};

struct __attribute__((packed)) packed {
    uint8_t bits : 3;
    uint32_t word;
    int16_t half;
};

static volatile int zero;

__attribute__((noinline)) static struct record changed(struct record record) {
    record.words[zero + 7] += record.halves[1]++;
    return record;
}

static uintptr_t round_up(uintptr_t address) { return (address + 3) & ~3u; }

/* These are given pointers of every space. */
static void bump_word(void *after) { ++*(uint32_t *)round_up((uintptr_t)after); }

__attribute__((noinline)) static uint16_t *largest(uint16_t *from, int count) {
    uint16_t *best = from;
    for (; count--; from++) best = *from > *best ? from : best;
    return best;
}

#define VARIABLES(n)                                                                                               \
    static SPACE(n) int8_t int8_t_##n[32], first_##n = n, second_##n = -3;                                         \
    static SPACE(n) uint8_t uint8_t_##n[32];                                                                       \
    static SPACE(n) int16_t int16_t_##n[32];                                                                       \
    static SPACE(n) uint16_t uint16_t_##n[32];                                                                     \
    static SPACE(n) uint32_t uint32_t_##n[32];                                                                     \
    static SPACE(n) int64_t int64_t_##n[32];                                                                       \
    static SPACE(n) struct record records_##n[2] = {{{n, -2, 3}, {[7] = 70, [10] = n}}, {{4, n, -6}, {[7] = n}}};  \
    static SPACE(n) struct packed packed_##n = {5, 0x12345678 + n, -1234};                                         \
                                                                                                                   \
    static void start_##n(void) {                                                                                  \
        for (uint32_t i = zero, x = n; i < 32; i++) {                                                              \
            x += x + 0x9e3779b9;                                                                                   \
            int8_t_##n[i] = x, uint8_t_##n[i] = ~x, int16_t_##n[i] = x + i, uint16_t_##n[i] = x - i;               \
            uint32_t_##n[i] = x, int64_t_##n[i] = (int32_t)~x;                                                     \
        }                                                                                                          \
    }                                                                                                              \
                                                                                                                   \
    static void show_##n(void) {                                                                                   \
        uint64_t sum = packed_##n.bits + packed_##n.word + packed_##n.half + first_##n + 256 * second_##n;         \
        for (uint32_t i = zero; i < 32; i++) {                                                                     \
            sum += sum + int8_t_##n[i] + uint8_t_##n[i] + int16_t_##n[i] + uint16_t_##n[i];                        \
            sum += uint32_t_##n[i] + (uint64_t)int64_t_##n[i];                                                     \
            if (i < 2) sum += records_##n[i].halves[1] + records_##n[i].words[7] + records_##n[i].words[10];       \
        }                                                                                                          \
        printf("space %x: %x %x\n", n, (unsigned)(sum >> 32), (unsigned)sum);                                      \
    }
