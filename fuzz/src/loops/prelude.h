/* What the generated loops share. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int8_t s8;
typedef uint8_t u8;
typedef int16_t s16;
typedef uint16_t u16;
typedef int32_t s32;
typedef uint32_t u32;
typedef int64_t s64;
typedef uint64_t u64;

/* These loops are known to end, so the host need not count their blocks. */
#ifdef __TRAM__
#define INLINE static inline
#define KERNEL __attribute__((noinline)) static
#else
#define INLINE __attribute__((no_sanitize_coverage)) static inline
#define KERNEL __attribute__((no_sanitize_coverage, noinline)) static
#endif
#define TRY(number) __attribute__((constructor(200 + number))) KERNEL void try_##number(void)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ABS(a) ((a) < 0 ? -(a) : (a))
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))
#define VECTOR(bytes) __attribute__((vector_size(bytes)))
#define COUNT(array) (int)(sizeof array / sizeof *array)

static volatile int zero;
static u32 state, checksum;

INLINE void mix(u32 word) { checksum += checksum + (checksum >= 0x80000000u) + word; }

INLINE void mix_long(u64 both) { mix(both), mix(both >> 32); }

/* Random bits, and often an end of a lane's range or its neighbour. `top` is the lane's highest bit. */
INLINE u32 draw(u32 top) {
    state += state + 0x9e3779b9u + (state >= 0x80000000u);
    state ^= state >> 8;
    return state & 0x300 ? state : (state & 0x400 ? top : 0) + (state & 3) - 2;
}

INLINE u32 bits_of(float number) {
    u32 bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

#define HARNESS(type, drawn, bits)                         \
    KERNEL void fill_##type(type *array, int count) {      \
        for (int i = 0; i < count; i++) array[i] = drawn;  \
    }                                                      \
    KERNEL void mix_##type(const type *array, int count) { \
        for (int i = 0; i < count; i++) mix(bits);         \
    }

HARNESS(s8, draw(0x80), array[i])
HARNESS(u8, draw(0x80), array[i])
HARNESS(s16, draw(0x8000), array[i])
HARNESS(u16, draw(0x8000), array[i])
HARNESS(s32, draw(0x80000000u), array[i])
HARNESS(u32, draw(0x80000000u), array[i])
HARNESS(float, (s16)draw(0x8000) * 0.01f, bits_of(array[i]))

#define FILL(type, array) fill_##type(array, COUNT(array))
#define MIX(type, array) mix_##type(array, COUNT(array))

/* Each kernel starts afresh, so that deleting one changes no other. */
INLINE void start(u32 seed) { state = seed, checksum = 0; }

INLINE void show(const char *title) { printf("%s: %x\n", title, (unsigned)checksum); }
