/* A behaviour plugin that uses every part of the interface. With CLOCKED it also has a clock hook. */
#include <stdlib.h>
#include <string.h>

#include "tram_behaviour.h"

typedef struct {
    uint64_t total, ticks;
} unit_state;

/* Adds to the unit's total, and prints a dot for every thousand. */
static void total(void *state, tram_host *host, const uint64_t *inputs, uint64_t *outputs) {
    unit_state *unit = state;
    outputs[0] = unit->total += inputs[0];
    if (unit->total % 1000 == 0) host->print(host, (const uint8_t *)".", 1);
    if (unit->total > 1000000) host->fail(host, "the total is too large");
}

static void swap(void *state, tram_host *host, const uint64_t *inputs, uint64_t *outputs) {
    host->store(host, inputs[0], 4, 0, inputs[1]);
    outputs[0] = host->load(host, inputs[0], 4, 0);
}

static void ticks(void *state, tram_host *host, const uint64_t *inputs, uint64_t *outputs) {
    outputs[0] = ((unit_state *)state)->ticks << 16 | host->cycle;
}

static void *create(const char *unit_name) { return calloc(1, sizeof(unit_state)); }

static size_t save(const void *state, uint8_t *bytes, size_t capacity) {
    if (capacity >= sizeof(unit_state)) memcpy(bytes, state, sizeof(unit_state));
    return sizeof(unit_state);
}

static void restore(void *state, const uint8_t *bytes, size_t length) { memcpy(state, bytes, length); }

#ifdef CLOCKED
/* Counts, and every hundred cycles stores the count at address 64. */
static void tick(void *state, tram_host *host) {
    uint64_t count = ++((unit_state *)state)->ticks;
    if (count % 100 == 0) host->store(host, 64, 4, 0, count);
    if (count == 5000) host->fail(host, "time is up");
}
#else
#define tick NULL
#endif

const tram_behaviour_table *tram_behaviour(void) {
    static const tram_operation operations[] = {{"TOTAL", 1, 1, total}, {"SWAP", 2, 1, swap}, {"TICKS", 1, 1, ticks}};
    static const tram_behaviour_table table = {TRAM_BEHAVIOUR_VERSION, 3, operations, create, free, save, restore, tick};
    return &table;
}
