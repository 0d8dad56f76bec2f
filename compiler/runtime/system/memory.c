/* Copying and filling, by wide registers where the machine has them, and by words wherever the addresses allow. */
#include "../arithmetic/machine.h"
#include <stddef.h>
#include <stdint.h>

#define IF_BLOCKS_OF(size, value)                                                                                      \
  if (HAS(block) == size) {                                                                                            \
    typedef uint32_t block __attribute__((vector_size(size), aligned(1)));                                             \
    for (; done != (bytes & -size); done += size)                                                                      \
      *(block *)((char *)to + done) = value;                                                                           \
  }

/* Stores as many whole blocks as fit, and gives their bytes. */
#define STORE_BLOCKS(value)                                                                                            \
  size_t done = 0;                                                                                                     \
  IF_BLOCKS_OF(8, value) IF_BLOCKS_OF(16, value) IF_BLOCKS_OF(32, value) IF_BLOCKS_OF(64, value)                       \
  IF_BLOCKS_OF(128, value) return done

static inline size_t copy_blocks(void *to, const void *from, size_t bytes) {
  STORE_BLOCKS(*(const block *)((const char *)from + done));
}

static inline size_t fill_blocks(void *to, uint32_t word, size_t bytes) { STORE_BLOCKS((block){0} + word); }

void __tram_copy_words(uint32_t *to, const uint32_t *from, size_t bytes) {
  size_t done = copy_blocks(to, from, bytes);
  to += done / 4, from += done / 4, bytes -= done;
  const uint32_t *end = (const uint32_t *)((const char *)from + bytes);
  for (const uint32_t *fours = (const uint32_t *)((const char *)from + (bytes & ~15)); from != fours;) {
    uint32_t a = from[0], b = from[1], c = from[2], d = from[3];
    to[0] = a, to[1] = b, to[2] = c, to[3] = d;
    to += 4, from += 4;
  }
  while (from != end)
    *to++ = *from++;
}

void __tram_fill_words(uint32_t *to, uint32_t word, size_t bytes) {
  size_t done = fill_blocks(to, word, bytes);
  to += done / 4, bytes -= done;
  uint32_t *end = (uint32_t *)((char *)to + bytes);
  for (uint32_t *fours = (uint32_t *)((char *)to + (bytes & ~15)); to != fours; to += 4)
    to[0] = to[1] = to[2] = to[3] = word;
  while (to != end)
    *to++ = word;
}

/* It never reads a byte after writing to a later one, so `memmove` can use it too. */
static inline void copy_forwards(char *to, const char *from, size_t bytes) {
  size_t done = copy_blocks(to, from, bytes);
  to += done, from += done, bytes -= done;
  const char *end = from + bytes;
  if (bytes >= 8 && !(((uintptr_t)to ^ (uintptr_t)from) & 3)) {
    while ((uintptr_t)from & 3)
      *to++ = *from++;
    size_t whole = (end - from) & ~3;
    __tram_copy_words((uint32_t *)to, (const uint32_t *)from, whole);
    to += whole, from += whole;
  }
  for (; end - from >= 4; to += 4, from += 4) {
    char a = from[0], b = from[1], c = from[2], d = from[3];
    to[0] = a, to[1] = b, to[2] = c, to[3] = d;
  }
  while (from != end)
    *to++ = *from++;
}

void *memcpy(void *to, const void *from, size_t bytes) {
  copy_forwards(to, from, bytes);
  return to;
}

void *memmove(void *to, const void *from, size_t bytes) {
  if ((uintptr_t)to - (uintptr_t)from >= bytes) {
    copy_forwards(to, from, bytes);
    return to;
  }
  char *out = (char *)to + bytes;
  const char *in = (const char *)from + bytes;
  if (!(((uintptr_t)to | (uintptr_t)from | bytes) & 3))
    while (out != to)
      *(uint32_t *)(out -= 4) = *(const uint32_t *)(in -= 4);
  while (out != to)
    *--out = *--in;
  return to;
}

void *memset(void *to, int byte, size_t bytes) {
  char *out = to, *end = out + bytes;
  if (bytes >= 8) {
    while ((uintptr_t)out & 3)
      *out++ = byte;
    size_t whole = (end - out) & ~3;
    __tram_fill_words((uint32_t *)out, (byte & 255) * 0x01010101u, whole);
    out += whole;
  }
  while (out != end)
    *out++ = byte;
  return to;
}

/* For machines that can store only words. */
void __tram_store_byte(uintptr_t address, uintptr_t byte) {
  uintptr_t last = sizeof(uintptr_t) - 1, *word = (uintptr_t *)(address & ~last), mask = 255;
  for (unsigned place = (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ~address : address) & last; place; place--)
    mask <<= 8, byte <<= 8;
  *word ^= (*word ^ byte) & mask;
}
