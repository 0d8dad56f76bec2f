/* newlib's `fmaf` rounds twice. */
#include <stdint.h>

typedef float real;
typedef uint32_t bits;
#define FRACTION 23
#include "fused.h"

float fmaf(float a, float b, float c) { return fused(a, b, c); }
