#include "kernel.h"

/* LLVM selects it, but each iteration would wait for it. */
AVOIDS(SLOW_SUBSHR, recurrence, for (u32 i = 0; i < (d & 255); i++) a = (i32)(a - words[i]) >> 1; return a)
/* The first step is needed anyway, and the path through the loads is longer. */
AVOIDS(IOR3, temporaries_needed, second = a | b; words[0] = a | b | c; return words[words[d >> 24] >> 24])
AVOIDS(ACCUMULATE, load_needed, u32 old = words[7]; words[7] = old + a; return old)
