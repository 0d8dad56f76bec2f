/* Promotions, truncations, and loads and stores of every width and signedness. */
#include "../show.h"

static const volatile uint32_t values[] = {0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0x12348765, 0xffffffff};

static volatile int8_t signed_bytes[9];
static volatile uint8_t bytes[9];
static volatile int16_t signed_halves[9];
static volatile uint16_t halves[9];

static NOINLINE int8_t add_bytes(int8_t a, uint8_t b) { return (int8_t)(a + b); }
static NOINLINE uint16_t subtract_halves(uint16_t a, int16_t b) { return (uint16_t)(a - b); }
static NOINLINE _Bool invert(_Bool value) { return !value; }

int main(void) {
    for (int i = COUNT(values); i--;) {
        signed_bytes[i] = (int8_t)values[i], bytes[i] = (uint8_t)values[i];
        signed_halves[i] = (int16_t)values[i], halves[i] = (uint16_t)values[i];
    }
    SHOW_EACH(int, signed_bytes, 1, a);
    SHOW_EACH(int, bytes, 1, a);
    SHOW_EACH(int, signed_halves, 1, a);
    SHOW_EACH(int, halves, 1, a);
    SHOW_PAIRS(int8_t, values, b, a / b + a % b + (a < b));
    SHOW_PAIRS(uint8_t, values, 1, (uint8_t)(a << (b & 7) | a >> (-b & 7)));
    SHOW_PAIRS(int16_t, values, 1, (int16_t)(a * b) >> 3);
    SHOW_PAIRS(int16_t, values, 1, (int16_t)(a + b > INT16_MAX ? INT16_MAX : a + b < INT16_MIN ? INT16_MIN : a + b));
    SHOW_PAIRS(uint16_t, values, 1, (uint16_t)(a + b) < a);
    SHOW_PAIRS(uint32_t, values, 1, add_bytes((int8_t)a, (uint8_t)b) + subtract_halves((uint16_t)a, (int16_t)b));
    SHOW_EACH(uint32_t, values, 1, invert(a));
    SHOW_EACH(char, values, 1, a);
    return 0;
}
