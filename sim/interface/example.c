/* A device for `tram sim --device RANGE=plugin:FILE.so`. Change it into yours.
 *
 * Offset 0 adds up what is stored there, and gives the sum after two wait states. Offset 4 gives the cycle. */
#include "tram_device.h"
#include <stdlib.h>

typedef struct {
    uint64_t sum;
} device;

/* The argument is the first sum. */
static void *create(const char *argument, uint64_t size) {
    device *self = malloc(sizeof *self);
    if (self)
        self->sum = strtoull(argument, NULL, 10);
    return self;
}

static void load(void *state, tram_access *access) {
    device *self = state;
    if (access->offset == 0)
        access->value = self->sum, access->waits += 2;
    else if (access->offset == 4)
        access->value = access->cycle;
    else
        access->error = "there is no such register";
}

static void store(void *state, tram_access *access) {
    device *self = state;
    if (access->offset == 0)
        self->sum += access->value;
    else
        access->error = "only the sum can be written";
}

const tram_device_table *tram_device(void) {
    static const tram_device_table table = {TRAM_DEVICE_VERSION, create, free, load, store};
    return &table;
}
