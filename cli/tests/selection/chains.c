#include "kernel.h"

USES(ADD3, left, return (a + b) + c)
USES(ADD3, constant, return a + 1000 + b)
USES(ADD3, among_differences, return a - words[0] + b - words[1] + c)
USES(MUL3, right, return a * (b * c))
USES(DOT2, plain, return a * b + c * d)
USES(DOT2, apart, return a * b + words[0] + c * d)
USES(DOT2, subtracted, return words[0] - a * b - c * d)
USES(DOT2, constants, return a * 181 + b * 77)
USES(MSUB, apart, return a - b * c + d)
USES(SQDIFF, plain, return (a - b) * (a - b))
USES(MIX, shared_sum, u32 sum = a + b; return sum ^ sum >> 13)
USES(MIX, inside_a_chain, u32 sum = a + b; return (sum ^ c) ^ sum >> 13)
