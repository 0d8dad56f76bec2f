/* Positions in streams. */
#include "../system/services.h"
#include "file.h"

static int flush_output(struct file *file) {
  return HAS_FILES && file->flags & IS_WRITING ? __tram_flush_files((FILE *)file) : 0;
}

long ftell(FILE *stream) {
  struct file *file = file_of(stream);
  long position = flush_output(file) ? -1 : __tram_checked(__tram_seek(file->descriptor, 0, SEEK_CUR));
  return position < 0 ? -1 : position - (long)(file->end - file->at);
}

int fseek(FILE *stream, long offset, int origin) {
  struct file *file = file_of(stream);
  if (flush_output(file))
    return -1;
  if (origin == SEEK_CUR)
    offset -= file->end - file->at;
  if (__tram_checked(__tram_seek(file->descriptor, offset, origin)) < 0)
    return -1;
  file->at = file->end = 0, file->flags &= ~HAS_ENDED;
  return 0;
}

off_t ftello(FILE *stream) { return ftell(stream); }
int fseeko(FILE *stream, off_t offset, int origin) { return fseek(stream, offset, origin); }
int fgetpos(FILE *stream, fpos_t *position) { return (*position = ftell(stream)) < 0 ? -1 : 0; }
int fsetpos(FILE *stream, const fpos_t *position) { return fseek(stream, *position, SEEK_SET); }

void rewind(FILE *stream) {
  fseek(stream, 0, SEEK_SET);
  clearerr(stream);
}
