#include "kernel.h"

/* LLVM selects it, but each iteration would wait for it. */
AVOIDS(SLOW_SUBSHR, recurrence, for (u32 i = 0; i < (d & 255); i++) a = (i32)(a - words[i]) >> 1; return a)
/* The sum and the shift are needed anyway. */
AVOIDS(MIX, temporaries_needed, u32 sum = a + b; second = sum; words[0] = sum >> 13; return sum ^ sum >> 13)
