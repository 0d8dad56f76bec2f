/* Writes random expressions as text, and evaluates them by recursive descent. */
#include "../chstone/workload.h"

static char *end;
static const char *cursor;

/* Gives the value of what it writes. */
static uint32_t write_expression(int depth, uint32_t *state) {
    uint32_t choice = next_random(state);
    if (depth == 0 || choice >> 29 == 0) {
        uint32_t number = choice >> 4 & 1023;
        for (uint32_t place = 1000; place; place /= 10)
            if (number >= place || place == 1) *end++ = '0' + number / place % 10;
        return number;
    }
    *end++ = '(';
    uint32_t left = write_expression(depth - 1, state);
    if (choice & 4) *end++ = ' ';
    *end++ = "+-*^"[choice & 3];
    uint32_t right = write_expression(depth - 1, state);
    *end++ = ')';
    return (uint32_t[]){left + right, left - right, left * right, left ^ right}[choice & 3];
}

static char peek(void) {
    while (*cursor == ' ') cursor++;
    return *cursor;
}

static uint32_t sum(void);

static uint32_t factor(void) {
    uint32_t value = 0;
    if (peek() == '(') {
        cursor++;
        value = sum();
        cursor++;
    } else {
        while (*cursor >= '0' && *cursor <= '9') value = 10 * value + (*cursor++ - '0');
    }
    return value;
}

static uint32_t product(void) {
    uint32_t value = factor();
    while (peek() == '*') cursor++, value *= factor();
    return value;
}

static uint32_t sum(void) {
    for (uint32_t value = product();;) switch (peek()) {
        case '+': cursor++, value += product(); break;
        case '-': cursor++, value -= product(); break;
        case '^': cursor++, value ^= product(); break;
        default: return value;
        }
}

static bool round_is_right(void) {
    static char text[1024];
    uint32_t state = seed;
    bool right = true;
    for (int count = 0; count < 30; count++) {
        cursor = end = text;
        uint32_t value = write_expression(6, &state);
        *end = 0;
        right &= sum() == value;
    }
    return right;
}

int main(void) { return run_rounds(round_is_right); }
