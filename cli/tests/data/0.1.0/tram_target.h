/* The interface between tram's compiler and a target interface. tram rewrites this file when it builds one.
 *
 * A target interface exports tram_target(), which returns a table that never changes. Any hook may be null. One
 * compilation calls one hook at a time, from any thread. Several may run at once, so keep all that changes in the state.
 * Whatever a hook is passed is valid only during that call. No answer can make the program wrong. */
#ifndef TRAM_TARGET_H
#define TRAM_TARGET_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRAM_TARGET_VERSION 1

/* One compilation. */
typedef struct tram_compiler tram_compiler;
struct tram_compiler {
    /* The value of --interface-option NAME=VALUE, or null. An option that is never asked for gets a warning. The
     * text lasts until `end` returns. */
    const char *(*option)(tram_compiler *compiler, const char *name);
    /* Whether the compiler can use this operation on the machine. Case is ignored. */
    bool (*has_operation)(tram_compiler *compiler, const char *name);
    /* Adds a line to what --report prints. */
    void (*report)(tram_compiler *compiler, const char *line);
    /* Makes the compilation fail with this message. No hook but `end` is called afterwards. */
    void (*fail)(tram_compiler *compiler, const char *message);
};

/* The compiler takes the whole program through one stage before the next, so it visits a function in each. It may
 * repeat the last stage. It skips the first if `unroll` is null, and any whose pass does not run. */
typedef uint32_t tram_stage;
enum { TRAM_STAGE_UNROLLING, TRAM_STAGE_MATCHES, TRAM_STAGE_HARDWARE_LOOPS, TRAM_STAGE_CONSTANTS };

/* A place in the source. The line is 0 if there is none. */
typedef struct {
    const char *file;
    uint32_t line;
} tram_place;

/* Code that one operation could replace. A block is tried in several forms, so a match may be put more than once,
 * and one that is accepted may lose to a better form. */
typedef struct {
    /* In upper case. */
    const char *operation;
    tram_place place;
    /* How many operations it would remove. */
    uint32_t replaced;
    /* The compiler's estimates for one run of the block. Negative for a loss. */
    float moves_saved;
    float cycles_saved;
    bool in_loop;
} tram_match;

/* An innermost loop. */
typedef struct {
    tram_place place;
    /* In one iteration. */
    uint32_t operations;
    /* 0 if it is not a constant. */
    uint32_t iterations;
} tram_loop;

/* A word that no immediate can carry. It is put once for each visit to a function. */
typedef struct {
    uint32_t word;
    /* How many operations it takes to compute it, and to load it. */
    uint32_t operations_to_compute;
    uint32_t operations_to_load;
} tram_constant;

/* Each decision is passed the compiler's own answer as `proposed`, and a null hook takes it. */
typedef struct {
    /* TRAM_TARGET_VERSION. */
    uint32_t version;
    /* Returns the state, which is passed to the other hooks and may be null. */
    void *(*start)(tram_compiler *compiler);
    /* Always follows `start`, even if the compilation fails. */
    void (*end)(void *state, tram_compiler *compiler);
    void (*start_function)(void *state, tram_compiler *compiler, const char *name, tram_stage stage);
    void (*end_function)(void *state, tram_compiler *compiler, const char *name, tram_stage stage);
    /* How many copies of the body to make, up to 64. 1 keeps the loop rolled, and 0, which is what is proposed,
     * leaves it to the optimiser. It is asked once for each line of the source. */
    uint32_t (*unroll)(void *state, tram_compiler *compiler, const tram_loop *loop, uint32_t proposed);
    bool (*fuse)(void *state, tram_compiler *compiler, const tram_match *match, bool proposed);
    /* Asked only about a loop that the control unit can repeat. */
    bool (*hardware_loop)(void *state, tram_compiler *compiler, const tram_loop *loop, bool proposed);
    bool (*constant_in_table)(void *state, tram_compiler *compiler, const tram_constant *constant, bool proposed);
} tram_target_table;

__attribute__((visibility("default"))) const tram_target_table *tram_target(void);

#ifdef __cplusplus
}
#endif

#endif
