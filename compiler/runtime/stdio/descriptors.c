/* POSIX's input and output. */
#include "../system/services.h"
#include "stream.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static long at_most_int(size_t size) { return size < INT_MAX ? size : INT_MAX; }

/* Without surroundings, standard input is empty. */
int read(int descriptor, void *to, size_t size) {
  long count = __tram_read(descriptor, to, at_most_int(size), 0);
  return count == NO_SERVICE && descriptor == 0 ? 0 : __tram_checked(count);
}

int write(int descriptor, const void *from, size_t size) {
  if (!HAS(stdout) || (descriptor != 1 && descriptor != 2))
    return __tram_checked(__tram_write(descriptor, from, at_most_int(size)));
  for (const char *byte = from, *end = byte + size; byte != end; byte++)
    emit_to(*byte, descriptor == 1 ? stdout : stderr);
  return size;
}

int open(const char *path, int flags, ...) {
  long how = (flags & O_CREAT ? CREATING : 0) | (flags & O_EXCL ? EXCLUSIVE : 0) | (flags & O_TRUNC ? TRUNCATING : 0) |
             (flags & O_APPEND ? APPENDING : 0);
  return __tram_checked(__tram_open(path, (flags & O_ACCMODE) | how));
}

int creat(const char *path, mode_t mode) { return open(path, O_WRONLY | O_CREAT | O_TRUNC); }

/* The standard descriptors stay open, so no file ever gets one of their numbers. */
int close(int descriptor) { return descriptor >= 0 && descriptor <= 2 ? 0 : __tram_checked(__tram_close(descriptor)); }

off_t lseek(int descriptor, off_t offset, int origin) { return __tram_checked(__tram_seek(descriptor, offset, origin)); }
int unlink(const char *path) { return __tram_checked(__tram_unlink(path)); }
int mkdir(const char *path, mode_t mode) { return __tram_checked(__tram_mkdir(path)); }
int rmdir(const char *path) { return __tram_checked(__tram_rmdir(path)); }
int rename(const char *from, const char *to) { return __tram_checked(__tram_rename(from, to)); }

int remove(const char *path) {
  long result = __tram_unlink(path);
  return __tram_checked(result == -EISDIR ? __tram_rmdir(path) : result);
}

/* A run must not depend on where its output goes. */
int isatty(int descriptor) { return errno = ENOTTY, 0; }

int fstat(int descriptor, struct stat *status) {
  long kind_and_size[2];
  if (__tram_checked(__tram_status(descriptor, kind_and_size)) < 0)
    return -1;
  *status = (struct stat){.st_mode = kind_and_size[0] | S_IRUSR | S_IWUSR, .st_nlink = 1, .st_size = kind_and_size[1]};
  status->st_blksize = 512;
  status->st_blocks = (status->st_size + 511ul) / 512;
  return 0;
}

int stat(const char *path, struct stat *status) {
  int descriptor = open(path, O_RDONLY);
  return descriptor < 0 ? -1 : (fstat(descriptor, status) | close(descriptor));
}

int access(const char *path, int how) {
  int descriptor = open(path, O_RDONLY);
  if (descriptor >= 0 && how & W_OK) {
    close(descriptor);
    descriptor = open(path, O_WRONLY);
    if (descriptor < 0 && errno == EISDIR)
      return 0;
  }
  return descriptor < 0 ? -1 : close(descriptor);
}
