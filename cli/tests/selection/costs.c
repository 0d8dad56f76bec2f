#include "kernel.h"

/* LLVM selects it, but each iteration would wait for it. */
AVOIDS(SLOW_SUBSHR, recurrence, for (u32 i = 0; i < (d & 255); i++) a = (i32)(a - words[i]) >> 1; return a)
/* The first step is needed anyway, and the path through the loads is longer. */
AVOIDS(IOR3, temporaries_needed, second = a | b; words[0] = a | b | c; return words[words[d >> 24] >> 24])
AVOIDS(LOADXOR, load_needed, second = words[7]; return words[7] ^ a)
