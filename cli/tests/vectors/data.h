/* Random arrays of each width, and a checksum that is printed with the line that asks for it.
 *
 * A loop whose line ends in the comment `lanes` must be vectorised on the machine `vector`, and one with `shuffled`
 * once that has SHUFFLE. */
#include "../c/show.h"

#define KERNEL static NOINLINE
enum { N = 256 };

static volatile uint32_t seed = 0x2545f491;
static uint8_t u8a[3 * N + 32], u8b[N + 32], u8r[3 * N + 32];
static int8_t s8a[N + 32], s8b[N + 32], s8r[N + 32];
static uint16_t u16a[N + 32], u16r[N + 32];
static int16_t s16a[2 * N + 64], s16b[2 * N + 64], s16r[2 * N + 64];
static int32_t s32a[N + 32], s32b[N + 32], s32r[N + 32];

/* Makes an array of one dimension hold the same numbers in both byte orders. */
#define FLIP(array) (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof *array - 1 : 0)

/* One byte in four is a corner case. */
static NOINLINE void fill(void *array, int size, int flip) {
    static const uint8_t corners[] = {0, 0x7f, 0x80, 0xff};
    uint32_t state = seed;
    for (int at = 0; at < size; at++) {
        state ^= state << 13, state ^= state >> 17, state ^= state << 5;
        ((uint8_t *)array)[at ^ flip] = state >> 30 ? state : corners[state & 3];
    }
    seed = state;
}

static NOINLINE uint32_t checksum(const void *array, int size, int flip) {
    uint32_t sum = 0;
    for (int at = 0; at < size; at++) sum = (sum << 5) - sum + ((const uint8_t *)array)[at ^ flip];
    return sum;
}

#define FILL(array) fill(array, sizeof array, FLIP(array))
#define CHECK(call, array) (call, SHOW(checksum(array, sizeof array, FLIP(array))))

static void fill_all(void) { FILL(u8a), FILL(u8b), FILL(s8a), FILL(s8b), FILL(u16a), FILL(s16a), FILL(s16b), FILL(s32a), FILL(s32b); }

static inline int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }
static inline int magnitude(int value) { return value < 0 ? -value : value; }
