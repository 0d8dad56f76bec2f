/* The interface between tram and a device plugin. tram rewrites this file when it builds a plugin.
 *
 * A plugin exports tram_device(), which returns a table that never changes. tram makes one state for each range that
 * the plugin is put on, and calls it once for each access. The debugger goes back without it, from a record. */
#ifndef TRAM_DEVICE_H
#define TRAM_DEVICE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRAM_DEVICE_VERSION 1

/* A load or a store of at most 64 bits. A vector is several. */
typedef struct {
    /* The cycle of the trigger, counted from 0 and with all wait states. */
    uint64_t cycle;
    /* From the range's first address, in minimum addressable units, as is the size. */
    uint64_t offset;
    /* What is stored. For a load it starts as 0, and is cut to the size afterwards. */
    uint64_t value;
    uint32_t size;
    /* The cycles for which the machine then stands still. It starts as the option wait=N says. */
    uint32_t waits;
    /* Set this to stop the simulation with a message, which must outlast the call. */
    const char *error;
} tram_access;

typedef struct {
    /* TRAM_DEVICE_VERSION. */
    uint32_t version;
    /* Makes the state of a range of this size, with the text of the option arg=TEXT. Null means failure. A plugin
     * without state leaves both of these null. */
    void *(*create)(const char *argument, uint64_t size);
    void (*destroy)(void *state);
    /* If one is null, such an access is an error. */
    void (*load)(void *state, tram_access *access);
    void (*store)(void *state, tram_access *access);
} tram_device_table;

__attribute__((visibility("default"))) const tram_device_table *tram_device(void);

#ifdef __cplusplus
}
#endif

#endif
