#include "kernel.h"

USES(ADDSUB, plain, second = a - b; return a + b)
USES(ADDSUB, exchanged, second = b + a; return a - b)
USES(ADDSUB, stored_between, words[c & 255] = a + b; return (a - b) ^ words[d & 255])
USES(BUTTERFLY, plain, u32 t = (i32)(b * c) >> 14; second = a - t; return a + t)
USES(BUTTERFLY, in_memory, u32 *p = words + (a & 127), t = (i32)(p[128] * b) >> 14; p[128] = *p - t; *p += t; return 0)
USES(DIVMOD, plain, b |= 1; second = a % b; return a / b)
USES(SORT2, by_choices, second = a < b ? a : b; return a < b ? b : a)
USES(SORT2, by_exchange, if (a > b) { u32 t = a; a = b; b = t; } second = a; return b)
/* The difference is of a value that the sum goes into, so one operation cannot give both. */
AVOIDS(ADDSUB, dependent, second = a + b; return a - (second >> 1))
