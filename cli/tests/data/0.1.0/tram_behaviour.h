/* The interface between tram and a behaviour plugin. tram rewrites this file when it builds a plugin.
 *
 * A plugin exports tram_behaviour(), which returns a table that never changes. tram makes one state for each function
 * unit that has any of the plugin's operations. Different states may be used from different threads at once, so keep
 * all that changes in the state. */
#ifndef TRAM_BEHAVIOUR_H
#define TRAM_BEHAVIOUR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRAM_BEHAVIOUR_VERSION 1

/* The simulator, as one unit sees it. Valid only during the call that it is passed to. */
typedef struct tram_host tram_host;
struct tram_host {
    /* The current cycle, counted from 0. */
    uint64_t cycle;
    /* Bits in a minimum addressable unit (MAU) of the unit's address space. */
    uint32_t mau_bits;
    /* Access 1, 2, 4 or 8 MAUs at an aligned address. A load sees memory as it was at the start of the cycle. A bad
     * access loads 0, and stops the simulation when the plugin returns. */
    uint64_t (*load)(tram_host *host, uint64_t address, uint32_t maus, int big_endian);
    void (*store)(tram_host *host, uint64_t address, uint32_t maus, int big_endian, uint64_t value);
    /* Writes to the simulated program's standard output. */
    void (*print)(tram_host *host, const uint8_t *bytes, size_t length);
    /* Stops the simulation with this message when the plugin returns. */
    void (*fail)(tram_host *host, const char *message);
};

typedef struct {
    /* As in the .opp file; case is ignored. */
    const char *name;
    uint32_t input_count;
    uint32_t output_count;
    /* Computes all outputs at the trigger; the machine delays them. Inputs are zero-extended from their ports. Outputs
     * start as 0 and are cut to their ports. A float is passed as its bits. */
    void (*trigger)(void *state, tram_host *host, const uint64_t *inputs, uint64_t *outputs);
} tram_operation;

/* A plugin without state leaves the five hooks null. One with state sets at least the first four. */
typedef struct {
    /* TRAM_BEHAVIOUR_VERSION. */
    uint32_t version;
    uint32_t operation_count;
    const tram_operation *operations;
    /* Makes the state of the unit with this name. Null means failure. */
    void *(*create)(const char *unit_name);
    void (*destroy)(void *state);
    /* Returns the size of a snapshot of the state, and writes it if it fits in `capacity` bytes. */
    size_t (*save)(const void *state, uint8_t *bytes, size_t capacity);
    /* Goes back to a snapshot. The debugger uses this to step backwards. */
    void (*restore)(void *state, const uint8_t *bytes, size_t length);
    /* Runs at the end of every cycle, after any trigger. Null makes simulation faster. */
    void (*clock)(void *state, tram_host *host);
} tram_behaviour_table;

__attribute__((visibility("default"))) const tram_behaviour_table *tram_behaviour(void);

#ifdef __cplusplus
}
#endif

#endif
