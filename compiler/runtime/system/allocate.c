/* The kin of `malloc` that know nothing of the heap, and so also serve a program that has its own. */
#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096 };

void *calloc(size_t count, size_t each) {
  size_t bytes;
  if (__builtin_mul_overflow(count, each, &bytes))
    return errno = ENOMEM, NULL;
  void *contents = malloc(bytes);
  return contents ? memset(contents, 0, bytes) : NULL;
}

void *memalign(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }
void *valloc(size_t bytes) { return aligned_alloc(PAGE, bytes); }
void *pvalloc(size_t bytes) { return valloc(bytes > SIZE_MAX - PAGE ? SIZE_MAX : (bytes + PAGE - 1) & -PAGE); }

int posix_memalign(void **result, size_t alignment, size_t bytes) {
  if (alignment < sizeof(void *) || alignment & (alignment - 1))
    return EINVAL;
  void *contents = aligned_alloc(alignment, bytes);
  return contents ? (*result = contents, 0) : ENOMEM;
}

void cfree(void *contents) { free(contents); }
void free_sized(void *contents, size_t bytes) { free(contents); }
void free_aligned_sized(void *contents, size_t alignment, size_t bytes) { free(contents); }

/* The names by which newlib calls them. */
void *_malloc_r(struct _reent *state, size_t bytes) { return malloc(bytes); }
void *_calloc_r(struct _reent *state, size_t count, size_t each) { return calloc(count, each); }
void *_realloc_r(struct _reent *state, void *contents, size_t bytes) { return realloc(contents, bytes); }
void _free_r(struct _reent *state, void *contents) { free(contents); }
