/* The allocator: first fit from a list of free blocks, then from the untouched rest of the heap.

   A block starts with a word that holds its size and two flags, and its contents are aligned to two words. A free block
   also ends with its size, so that freeing merges with both neighbours at once. No two free blocks touch, and none
   touches the rest. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

extern char __tram_heap_start[], __tram_heap_end[];

enum { FREE = 1, AFTER_FREE = 2, FLAGS = 7, HEADER = sizeof(size_t), GRAIN = 2 * HEADER, SMALLEST = 4 * HEADER };

struct block {
  size_t word;
  struct block *next, **link;
};

static struct block *free_blocks;
static uintptr_t rest;

static size_t size_of(struct block *block) { return block->word & ~FLAGS; }
static struct block *at(void *base, size_t offset) { return (struct block *)((uintptr_t)base + offset); }

static void unlist(struct block *block) {
  if ((*block->link = block->next))
    block->next->link = block->link;
}

static void release(struct block *block) {
  size_t size = size_of(block);
  if (block->word & AFTER_FREE) {
    size_t before = ((size_t *)block)[-1];
    block = at(block, -before);
    size += before;
    unlist(block);
  }
  struct block *after = at(block, size);
  if ((uintptr_t)after == rest) {
    rest = (uintptr_t)block;
    return;
  }
  if (after->word & FREE) {
    unlist(after);
    size += size_of(after);
    after = at(block, size);
  }
  after->word |= AFTER_FREE;
  ((size_t *)after)[-1] = size;
  *block = (struct block){size | FREE, free_blocks, &free_blocks};
  if (free_blocks)
    free_blocks->link = &block->next;
  free_blocks = block;
}

/* Gives back the end of a block that is in use, if that is large enough to be a block. */
static void shorten(struct block *block, size_t size) {
  size_t spare = size_of(block) - size;
  if (spare >= SMALLEST) {
    block->word -= spare;
    at(block, size)->word = spare;
    release(at(block, size));
  }
}

/* A request that cannot be met gives a size that no heap has. */
static size_t block_size(size_t bytes) {
  if (bytes > SIZE_MAX - SMALLEST)
    return SIZE_MAX & -GRAIN;
  return bytes < SMALLEST - HEADER ? SMALLEST : (bytes + HEADER + GRAIN - 1) & -GRAIN;
}

static int take_from_rest(size_t size) {
  if (rest > (uintptr_t)__tram_heap_end || size > (uintptr_t)__tram_heap_end - rest)
    return 0;
  rest += size;
  return 1;
}

__attribute__((noinline)) void *malloc(size_t bytes) {
  size_t size = block_size(bytes);
  for (struct block *block = free_blocks; block; block = block->next)
    if (size_of(block) >= size) {
      unlist(block);
      block->word &= ~FREE;
      at(block, size_of(block))->word &= ~AFTER_FREE;
      shorten(block, size);
      return at(block, HEADER);
    }
  if (!rest)
    rest = (((uintptr_t)__tram_heap_start + GRAIN - 1) & -GRAIN) + HEADER;
  struct block *block = (struct block *)rest;
  if (!take_from_rest(size)) {
    errno = ENOMEM;
    return NULL;
  }
  block->word = size;
  return at(block, HEADER);
}

__attribute__((noinline)) void free(void *contents) {
  if (contents)
    release(at(contents, -HEADER));
}

__attribute__((noinline)) void *realloc(void *contents, size_t bytes) {
  if (!contents)
    return malloc(bytes);
  struct block *block = at(contents, -HEADER);
  size_t size = block_size(bytes), old = size_of(block);
  if (size <= old) {
    shorten(block, size);
    return contents;
  }
  if ((uintptr_t)block + old == rest && take_from_rest(size - old)) {
    block->word += size - old;
    return contents;
  }
  void *moved = malloc(bytes);
  if (moved) {
    memcpy(moved, contents, old - HEADER);
    release(block);
  }
  return moved;
}

__attribute__((noinline)) void *aligned_alloc(size_t alignment, size_t bytes) {
  if (alignment & (alignment - 1))
    return errno = EINVAL, NULL;
  if (alignment <= GRAIN)
    return malloc(bytes);
  size_t slack = alignment + 2 * SMALLEST;
  char *contents = malloc(bytes > SIZE_MAX - slack ? SIZE_MAX : bytes + slack);
  if (!contents)
    return NULL;
  size_t lead = (-(uintptr_t)(contents + SMALLEST) & (alignment - 1)) + SMALLEST;
  struct block *front = at(contents, -HEADER), *block = at(front, lead);
  block->word = size_of(front) - lead;
  front->word -= block->word;
  release(front);
  shorten(block, block_size(bytes));
  return at(block, HEADER);
}

size_t malloc_usable_size(void *contents) { return contents ? size_of(at(contents, -HEADER)) - HEADER : 0; }
