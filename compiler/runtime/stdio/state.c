/* The standard streams, and the flags of all streams. */
#include "file.h"

static unsigned char input[BUFFER_SIZE];

struct file __tram_input = {.descriptor = 0, .flags = CAN_READ, .buffer = input};
struct file __tram_output = {.descriptor = 1, .flags = CAN_WRITE};
struct file __tram_errors = {.descriptor = 2, .flags = CAN_WRITE};

/* Until a file is opened, only standard input has flags that change. */
static inline int has_state(FILE *stream) { return HAS_FILES || stream == stdin; }

int feof(FILE *stream) { return has_state(stream) && file_of(stream)->flags & HAS_ENDED; }
int ferror(FILE *stream) { return has_state(stream) && file_of(stream)->flags & HAS_FAILED; }
int fileno(FILE *stream) { return file_of(stream)->descriptor; }

void clearerr(FILE *stream) {
  if (has_state(stream))
    file_of(stream)->flags &= ~(HAS_ENDED | HAS_FAILED);
}

/* A stream keeps its own buffer, as C allows. */
int setvbuf(FILE *stream, char *buffer, int mode, size_t size) {
  if (mode != _IOFBF && mode != _IOLBF && mode != _IONBF)
    return EOF;
  if (HAS_FILES) {
    struct file *file = file_of(stream);
    file->flags &= ~(IS_UNBUFFERED | IS_LINE_BUFFERED);
    file->flags |= mode == _IONBF ? IS_UNBUFFERED : mode == _IOLBF ? IS_LINE_BUFFERED : 0;
  }
  return 0;
}

void setbuf(FILE *stream, char *buffer) { setvbuf(stream, buffer, buffer ? _IOFBF : _IONBF, BUFSIZ); }
void setlinebuf(FILE *stream) { setvbuf(stream, NULL, _IOLBF, 0); }

/* There is one thread. */
void flockfile(FILE *stream) {}
int ftrylockfile(FILE *stream) { return 0; }
void funlockfile(FILE *stream) {}
