/* Opening, writing and closing files. */
#include "../system/services.h"
#include "file.h"
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Those of `fopen` and `fdopen`. */
static struct file *opened;

/* Empties the buffer, and leaves the descriptor where the program takes the stream to be. */
static int flush(struct file *file) {
  if (!(file->flags & IS_WRITING)) {
    long unread = file->end - file->at;
    if (!unread || __tram_seek(file->descriptor, -unread, SEEK_CUR) >= 0)
      file->at = file->end = 0;
    return 0;
  }
  unsigned char *next = file->buffer, *end = next + file->at;
  file->at = 0, file->flags &= ~IS_WRITING;
  for (int count; next != end; next += count)
    if ((count = write(file->descriptor, next, end - next)) <= 0)
      return file->flags |= HAS_FAILED, EOF;
  return 0;
}

static int flush_output(struct file *file) { return file->flags & IS_WRITING ? flush(file) : 0; }

static int flush_files(FILE *stream) {
  if (stream)
    return flush(file_of(stream));
  int result = flush_output(&__tram_input) | flush_output(&__tram_output) | flush_output(&__tram_errors);
  for (struct file *file = opened; file; file = file->next)
    result |= flush_output(file);
  return result;
}

__attribute__((noinline)) static int put_to_file(int c, FILE *stream) {
  struct file *file = file_of(stream);
  if (!(file->flags & CAN_WRITE))
    return file->flags |= HAS_FAILED, errno = EBADF, 0;
  if (!file->buffer)
    return emit_to(c, stream), 1;
  if (!(file->flags & IS_WRITING)) {
    flush(file);
    file->at = file->end = 0, file->flags |= IS_WRITING;
  }
  file->buffer[file->at++] = c;
  int is_due = file->flags & IS_UNBUFFERED || (file->flags & IS_LINE_BUFFERED && (char)c == '\n');
  return !((is_due || file->at == BUFFER_SIZE) && flush(file));
}

void __tram_use_files(void) { __tram_put_to_file = put_to_file, __tram_flush_files = flush_files; }

/* The flags of `open`, or -1. */
static int read_mode(const char *mode) {
  int flags = *mode == 'r'   ? O_RDONLY
              : *mode == 'w' ? O_WRONLY | O_CREAT | O_TRUNC
              : *mode == 'a' ? O_WRONLY | O_CREAT | O_APPEND
                             : (errno = EINVAL, -1);
  while (flags >= 0 && *++mode)
    flags = *mode == '+' ? (flags & ~O_ACCMODE) | O_RDWR : *mode == 'x' ? flags | O_EXCL : flags;
  return flags;
}

static void attach(struct file *file, int descriptor, int flags) {
  __tram_use_files();
  int access = flags & O_ACCMODE;
  file->descriptor = descriptor, file->at = file->end = 0;
  file->flags = (access != O_WRONLY ? CAN_READ : 0) | (access != O_RDONLY ? CAN_WRITE : 0);
  if (descriptor <= 2)
    file->flags |= IS_UNBUFFERED;
  else if (flags & O_APPEND && access == O_WRONLY)
    __tram_seek(descriptor, 0, SEEK_END);
}

FILE *fdopen(int descriptor, const char *mode) {
  int flags = read_mode(mode);
  if (flags < 0)
    return NULL;
  if (descriptor < 0 || (descriptor > 2 && __tram_seek(descriptor, 0, SEEK_CUR) == -EBADF))
    return errno = EBADF, NULL;
  struct file *file = malloc(sizeof *file + BUFFER_SIZE);
  if (!file)
    return errno = ENOMEM, NULL;
  file->buffer = (unsigned char *)(file + 1), file->next = opened, opened = file;
  attach(file, descriptor, flags);
  return (FILE *)file;
}

FILE *fopen(const char *name, const char *mode) {
  int flags = read_mode(mode), descriptor = flags < 0 ? -1 : open(name, flags);
  FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, mode);
  if (!stream && descriptor >= 0)
    close(descriptor);
  return stream;
}

static int detach(struct file *file) {
  int result = flush(file) | close(file->descriptor);
  file->descriptor = -1, file->flags = file->at = file->end = 0;
  return result;
}

int fclose(FILE *stream) {
  if (!HAS_FILES)
    return 0;
  struct file *file = file_of(stream);
  int result = detach(file);
  for (struct file **link = &opened; *link; link = &(*link)->next)
    if (*link == file) {
      *link = file->next;
      free(file);
      break;
    }
  return result;
}

/* Without a name, the stream stays as it was opened. */
FILE *freopen(const char *name, const char *mode, FILE *stream) {
  struct file *file = file_of(stream);
  int flags = read_mode(mode);
  if (!name)
    return flags < 0 || flush(file) ? NULL : (clearerr(stream), stream);
  detach(file);
  if (!file->buffer && !(file->buffer = malloc(BUFFER_SIZE)))
    return errno = ENOMEM, NULL;
  int descriptor = flags < 0 ? -1 : open(name, flags);
  if (descriptor < 0)
    return NULL;
  attach(file, descriptor, flags);
  /* A failed assertion flushes nothing. */
  file->flags |= stream == stderr ? IS_LINE_BUFFERED : 0;
  return stream;
}
