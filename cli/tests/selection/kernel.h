/* USES(OP, name, body) defines a function of four words that must be compiled to OP, and AVOIDS one that must not.
 * Each prints a checksum of its results and of memory, which the host's must equal. */
#include <stdint.h>
#include <stdio.h>

typedef uint32_t u32;
typedef int32_t i32;

static u32 words[256], second;
static uint8_t bytes[256];

static u32 next(u32 *seed) {
    static const u32 corners[8] = {0, 1, 255, 256, 0x7fffffff, 0x80000000, 0xffffff80, 0xffffffff};
    *seed = *seed * 1664525 + 1013904223;
    u32 word = *seed ^ *seed >> 15;
    return *seed >> 30 == 0 ? corners[word & 7] : *seed >> 30 == 1 ? (u32)((i32)word >> 22) : word;
}

__attribute__((noinline)) static void exercise(const char *name, u32 (*volatile kernel)(u32, u32, u32, u32)) {
    u32 seed = 1, sum = 0;
    for (int at = 0; at < 256; at++)
        bytes[at] = words[at] = next(&seed);
    second = 0;
    for (int round = 0; round < 256; round++) {
        u32 a = next(&seed), b = next(&seed), c = next(&seed), d = next(&seed);
        sum = sum * 31 + kernel(a, b, c, d);
        sum = sum * 31 + second;
    }
    for (int at = 0; at < 256; at++)
        sum = sum * 31 + (words[at] ^ bytes[at]);
    for (int digit = 0; digit < 8; digit++, sum <<= 4)
        putchar("0123456789abcdef"[sum >> 28]);
    putchar(' ');
    puts(name);
}

#define KERNEL(name, ...)                                                                                              \
    static u32 name(u32 a, u32 b, u32 c, u32 d) { __VA_ARGS__; }                                                       \
    __attribute__((constructor)) static void run_##name(void) { exercise(#name, name); }
#define USES(op, name, ...) KERNEL(uses__##op##__##name, __VA_ARGS__)
#define AVOIDS(op, name, ...) KERNEL(avoids__##op##__##name, __VA_ARGS__)

int main(void) { return 0; }
