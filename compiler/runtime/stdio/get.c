/* Reading from streams. */
#include "../system/services.h"
#include "file.h"
#include <errno.h>

/* Whether the stream can be read from now. */
static int start_reading(struct file *file) {
  if (!(file->flags & CAN_READ))
    return file->flags |= HAS_FAILED, errno = EBADF, 0;
  return !(HAS_FILES && file->flags & IS_WRITING && __tram_flush_files((FILE *)file));
}

__attribute__((noinline)) int __tram_peek(struct file *file, unsigned ahead) {
  if (!start_reading(file))
    return EOF;
  while (file->at + ahead >= file->end) {
    if (file->flags & HAS_ENDED)
      return EOF;
    unsigned kept = 0;
    while (file->at != file->end)
      file->buffer[kept++] = file->buffer[file->at++];
    file->at = 0, file->end = kept;
    long count = __tram_read(file->descriptor, file->buffer + kept, MOST_READ - kept, 1);
    if (count <= 0) {
      /* Without surroundings, standard input is empty. */
      if (count < 0 && count != NO_SERVICE)
        __tram_checked(count), file->flags |= HAS_FAILED;
      else if (!ahead)
        file->flags |= HAS_ENDED;
      return EOF;
    }
    file->end += count;
  }
  return file->buffer[file->at + ahead];
}

/* While a stream is being written, its `end` is 0. */
static inline int take(struct file *file) {
  return file->at < file->end || __tram_peek(file, 0) != EOF ? file->buffer[file->at++] : EOF;
}

int fgetc(FILE *stream) { return take(file_of(stream)); }
int getc(FILE *stream) { return fgetc(stream); }
int getchar(void) { return fgetc(stdin); }

int ungetc(int c, FILE *stream) {
  struct file *file = file_of(stream);
  if (c == EOF || !start_reading(file) || (!file->at && file->end == BUFFER_SIZE))
    return EOF;
  if (file->at)
    file->at--;
  else
    for (unsigned index = file->end++; index; index--)
      file->buffer[index] = file->buffer[index - 1];
  file->flags &= ~HAS_ENDED;
  return file->buffer[file->at] = c;
}

char *fgets(char *to, int room, FILE *stream) {
  struct file *file = file_of(stream);
  int count = 0, c = 0;
  while (count < room - 1 && c != '\n' && (c = take(file)) != EOF)
    to[count++] = c;
  if (room <= 0 || (c == EOF && (!count || !(file->flags & HAS_ENDED))))
    return NULL;
  to[count] = 0;
  return to;
}

size_t fread(void *items, size_t each, size_t count, FILE *stream) {
  struct file *file = file_of(stream);
  unsigned char *byte = items;
  for (size_t item = 0; item < count; item++)
    for (size_t left = each; left; left--) {
      int c = take(file);
      if (c == EOF)
        return item;
      *byte++ = c;
    }
  return each ? count : 0;
}
