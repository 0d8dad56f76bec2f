/* A behaviour plugin for tram. Build it with `tram op build-plugin`. */
#include <stdlib.h>
#include <string.h>

#include "tram_behaviour.h"

/* What one function unit remembers. It starts zeroed, and without pointers it can be saved by copying. */
typedef struct {
    uint64_t value;
} unit_state;

@FUNCTIONS@
static void *create(const char *unit_name) {
    return calloc(1, sizeof(unit_state));
}

static size_t save(const void *state, uint8_t *bytes, size_t capacity) {
    if (capacity >= sizeof(unit_state))
        memcpy(bytes, state, sizeof(unit_state));
    return sizeof(unit_state);
}

static void restore(void *state, const uint8_t *bytes, size_t length) {
    memcpy(state, bytes, sizeof(unit_state));
}

static const tram_operation operations[] = {
@ENTRIES@};

const tram_behaviour_table *tram_behaviour(void) {
    static const tram_behaviour_table table = {
        .version = TRAM_BEHAVIOUR_VERSION,
        .operation_count = sizeof operations / sizeof *operations,
        .operations = operations,
        .create = create,
        .destroy = free,
        .save = save,
        .restore = restore,
        .clock = NULL, /* or a function to run at the end of every cycle */
    };
    return &table;
}
