/* A target interface that keeps each constant that is an 8-bit value, rotated, out of the constant table. That suits
 * a machine whose memory is small or busy. `--interface-option bits=N` sets another width. */
#include <stdio.h>
#include <stdlib.h>

#include "tram_target.h"

typedef struct {
    uint32_t largest;
    unsigned kept_out;
} interface_state;

static void *start(tram_compiler *compiler) {
    const char *text = compiler->option(compiler, "bits");
    char *rest = NULL;
    long bits = text ? strtol(text, &rest, 10) : 8;
    if (bits < 1 || bits > 31 || (rest && *rest)) {
        compiler->fail(compiler, "the option `bits` takes a number from 1 to 31");
        return NULL;
    }
    interface_state *state = calloc(1, sizeof *state);
    if (state)
        state->largest = (1u << bits) - 1;
    else
        compiler->fail(compiler, "out of memory");
    return state;
}

static void end(void *state, tram_compiler *compiler) {
    free(state);
}

static bool is_rotated(uint32_t word, uint32_t largest) {
    for (int turn = 0; turn < 32; turn++, word = word << 1 | word >> 31)
        if (word <= largest)
            return true;
    return false;
}

static bool constant_in_table(void *opaque, tram_compiler *compiler, const tram_constant *constant, bool proposed) {
    interface_state *state = opaque;
    bool keeps_out = proposed && is_rotated(constant->word, state->largest);
    state->kept_out += keeps_out;
    return proposed && !keeps_out;
}

static void end_function(void *opaque, tram_compiler *compiler, const char *name, tram_stage stage) {
    interface_state *state = opaque;
    if (state->kept_out > 0) {
        char line[200];
        snprintf(line, sizeof line, "%s: %u kept out of the table", name, state->kept_out);
        compiler->report(compiler, line);
    }
    state->kept_out = 0;
}

const tram_target_table *tram_target(void) {
    static const tram_target_table table = {
        .version = TRAM_TARGET_VERSION,
        .start = start,
        .end = end,
        .end_function = end_function,
        .constant_in_table = constant_in_table,
    };
    return &table;
}
