/* Allocation: blocks are aligned, keep their contents, are reused when freed, and run out cleanly. */
#include <stdlib.h>
#include <string.h>

#include "../show.h"

int main(void) {
    static unsigned char *blocks[16];
    static size_t sizes[16];
    uint32_t state = OPAQUE(1), damaged = 0, misaligned = 0;
    for (int step = 0; step < 150; step++) {
        state = state * 1664525 + 1013904223;
        unsigned slot = state >> 28, size = (state >> 16 & 127) + 1;
        if (state >> 27 & 1) {
            free(blocks[slot]);
            blocks[slot] = calloc(size, 1);
            for (unsigned i = 0; i < size; i++) damaged += blocks[slot][i] != 0;
        } else {
            blocks[slot] = realloc(blocks[slot], size);
            for (unsigned i = 0; i < size && i < sizes[slot]; i++) damaged += blocks[slot][i] != slot + 1;
        }
        misaligned += (uintptr_t)blocks[slot] % 8;
        memset(blocks[slot], (int)slot + 1, sizes[slot] = size);
    }
    SHOW(damaged);
    SHOW(misaligned);

    int failures = 0;
    for (int i = 0; i < 200; i++) {
        void *volatile block = malloc(4000);
        failures += block == NULL;
        free(block);
    }
    SHOW(failures);
    SHOW(OPAQUE(malloc(OPAQUE(SIZE_MAX - 64))) == NULL);
    SHOW(OPAQUE(calloc(OPAQUE(SIZE_MAX / 0x10000 + 2), 0x10000)) == NULL);
    SHOW((uintptr_t)OPAQUE(aligned_alloc(64, 64)) % 64);
    return 0;
}
