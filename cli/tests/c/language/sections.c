/* Functions that ELF sections list, in their order, and the alignment of `alloca`. */
#include "../show.h"

#define LISTED(section_name, function)          \
    static void function(void) { SHOW(step++); } \
    __attribute__((used, section(section_name))) static void (*const function##_entry)(void) = function

static volatile int step;

LISTED(".fini_array.00200", last);
LISTED(".fini_array", before_last);
LISTED(".init_array", fourth);
LISTED(".init_array.00300", third);
__attribute__((constructor(200))) static void second(void) { SHOW(step++); }
LISTED(".preinit_array", first);

int main(void) {
    struct widest {
        char c __attribute__((aligned));
    };
    for (int size = 1; size < 40; size += 11) SHOW((uintptr_t)OPAQUE(__builtin_alloca(OPAQUE(size))) % _Alignof(struct widest));
    SHOW((uintptr_t)OPAQUE(__builtin_alloca(24)) % _Alignof(struct widest));
    return 0;
}
