/* A target interface that takes each of the compiler's own answers. Change a hook, or delete those that you leave.
 * Build it with `tram interface build`, and use it with `tram cc --interface`. tram_target.h describes the hooks. */
#include <stdlib.h>

#include "tram_target.h"

/* What one compilation remembers. */
typedef struct {
    unsigned functions;
} interface_state;

static void *start(tram_compiler *compiler) {
    /* Read options here, with compiler->option(compiler, "name"). */
    interface_state *state = calloc(1, sizeof *state);
    if (!state)
        compiler->fail(compiler, "out of memory");
    return state;
}

static void end(void *state, tram_compiler *compiler) {
    free(state);
}

static void start_function(void *state, tram_compiler *compiler, const char *name, tram_stage stage) {
    ((interface_state *)state)->functions += stage == TRAM_STAGE_MATCHES;
}

static void end_function(void *state, tram_compiler *compiler, const char *name, tram_stage stage) {
}

/* Delete this unless you need it: with it, the optimiser runs twice. */
static uint32_t unroll(void *state, tram_compiler *compiler, const tram_loop *loop, uint32_t proposed) {
    return proposed;
}

static bool fuse(void *state, tram_compiler *compiler, const tram_match *match, bool proposed) {
    return proposed;
}

static bool hardware_loop(void *state, tram_compiler *compiler, const tram_loop *loop, bool proposed) {
    return proposed;
}

static bool constant_in_table(void *state, tram_compiler *compiler, const tram_constant *constant, bool proposed) {
    return proposed;
}

const tram_target_table *tram_target(void) {
    static const tram_target_table table = {
        .version = TRAM_TARGET_VERSION,
        .start = start,
        .end = end,
        .start_function = start_function,
        .end_function = end_function,
        .unroll = unroll,
        .fuse = fuse,
        .hardware_loop = hardware_loop,
        .constant_in_table = constant_in_table,
    };
    return &table;
}
