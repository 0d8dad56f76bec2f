#include "kernel.h"

static u32 *volatile hidden_words = words;
static uint8_t *volatile hidden_bytes = bytes;

USES(LOOKUP, low_byte, return words[a & 255])
USES(LOOKUP, second_byte, return words[a >> 8 & 255])
USES(ALDU8, indexed, return hidden_bytes[a >> 24])
USES(LOADXOR, plain, return *hidden_words ^ a)
USES(LOADXOR, inside_a_chain, return (*hidden_words ^ a) ^ b)
USES(STORESAT, choices, *hidden_bytes = (i32)a < 0 ? 0 : (i32)a > 255 ? 255 : a; return 0)
USES(STORESAT, by_sign, *hidden_bytes = a > 255 ? ~(i32)a >> 31 : a; return 0)
USES(ACCUMULATE, plain, hidden_words[a >> 24] += b; return 0)
USES(LOADNEXT, plain, u32 *p = hidden_words, word = *p; hidden_words = p + 1; hidden_words = p; return word)
/* A store that may hit the loaded word lies between the parts, and the second part needs what comes after it. */
AVOIDS(LOADXOR, store_between, u32 *p = hidden_words, old = *p; p[a & 1] = b; return old ^ p[c & 1] >> 1)
AVOIDS(ACCUMULATE, store_between, u32 *p = hidden_words, old = *p; p[a & 1] = b; *p = old + c; return 0)
AVOIDS(ACCUMULATE, is_volatile, *(volatile u32 *)hidden_words += b; return 0)
