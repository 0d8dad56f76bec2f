/* Prints values with their line numbers, using nothing but putchar, so that language tests fit the smallest machine
 * and a difference from the host points at its line. */
#include <stdint.h>
#include <stdio.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define NOINLINE __attribute__((noinline))

/* The value, hidden from the optimiser. */
#define OPAQUE(value) ((__typeof__(value))(volatile __typeof__(value)){value})

static NOINLINE void put_hex(uint32_t word, int digits) {
    while (digits--) putchar("0123456789abcdef"[word >> 4 * digits & 15]);
}

static NOINLINE void show_at(int line, uint64_t value) {
    for (int power = 100; power; power = power == 100 ? 10 : power == 10) {
        int digit = '0';
        for (; line >= power; line -= power) digit++;
        putchar(digit);
    }
    putchar(' ');
    put_hex((uint32_t)(value >> 32), 8);
    put_hex((uint32_t)value, 8);
    putchar('\n');
}

static inline uint64_t integer_bits(uint64_t value) { return value; }

/* Processors differ in which NaN they produce. */
static inline uint64_t float_bits(float value) {
    uint32_t bits = (union { float value; uint32_t bits; }){value}.bits;
    return bits << 1 > 0xff000000 ? 0x7fc00000 : bits;
}

static inline uint64_t double_bits(double value) {
    uint64_t bits = (union { double value; uint64_t bits; }){value}.bits;
    return bits << 1 > 0xffe0000000000000 ? 0x7ff8000000000000 : bits;
}

#define BITS(value) _Generic((value), float: float_bits, double: double_bits, default: integer_bits)(value)
#define SHOW(value) show_at(__LINE__, BITS(value))

/* Shows one checksum of an expression over every `a` and `b` of a table, where `condition` holds. */
#define SHOW_PAIRS(type, table, condition, expression)           \
    do {                                                         \
        uint64_t sum = 0;                                        \
        for (int i = 0; i < COUNT(table); i++) {                 \
            for (int j = 0; j < COUNT(table); j++) {             \
                type a = (type)table[i];                         \
                type b = (type)table[j];                         \
                if (condition) sum = mix(sum, BITS(expression)); \
            }                                                    \
        }                                                        \
        SHOW(sum);                                               \
    } while (0)

/* The same over every `a`. */
#define SHOW_EACH(type, table, condition, expression)        \
    do {                                                     \
        uint64_t sum = 0;                                    \
        for (int i = 0; i < COUNT(table); i++) {             \
            type a = (type)table[i];                         \
            if (condition) sum = mix(sum, BITS(expression)); \
        }                                                    \
        SHOW(sum);                                           \
    } while (0)

static NOINLINE uint64_t mix(uint64_t sum, uint64_t value) { return (sum << 1) + sum + (sum >> 63) + value; }
