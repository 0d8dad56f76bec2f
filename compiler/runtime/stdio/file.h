/* What a `FILE *` stands for. */
#include "stream.h"
#include <stdint.h>

/* A buffer is filled only so far, which leaves room for `ungetc`. */
enum { BUFFER_SIZE = 520, MOST_READ = 512 };

enum {
  CAN_READ = 1,
  CAN_WRITE = 2,
  /* The buffer holds output, up to `at`. Otherwise it holds input, from `at` to `end`. */
  IS_WRITING = 4,
  HAS_ENDED = 8,
  HAS_FAILED = 16,
  IS_UNBUFFERED = 32,
  IS_LINE_BUFFERED = 64,
};

struct file {
  int descriptor, flags;
  unsigned at, end;
  /* Null for standard output and standard error, until they are reopened. */
  unsigned char *buffer;
  /* In the list of files that have been opened. */
  struct file *next;
};

extern struct file __tram_input, __tram_output, __tram_errors;

static inline struct file *file_of(FILE *stream) {
  return stream == stdin    ? &__tram_input
         : stream == stdout ? &__tram_output
         : stream == stderr ? &__tram_errors
                            : (struct file *)stream;
}

/* The byte that many beyond the next one, or EOF. `ahead` is less than MOST_READ. */
int __tram_peek(struct file *, unsigned ahead);

/* From now on all output goes by way of these structures. */
void __tram_use_files(void);
