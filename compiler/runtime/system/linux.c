/* The services of services.h, and the end of a program, as Linux's system calls. For instruction tables only.

   The plugin answers `.number` from the table's [system], with -1 for what that lacks, and gives `.system_call` its
   instruction and registers. This file has no state, since `abort` may be linked late and bring a second copy. */
#include "services.h"

#define NUMBER(name)                                                                                                   \
  ({                                                                                                                   \
    long number;                                                                                                       \
    __asm__(".number " #name : "=r"(number));                                                                          \
    number;                                                                                                            \
  })

/* A constant that has Linux's generic value unless the table says otherwise. */
#define CONSTANT(name, generic) (NUMBER(name) == -1 ? (generic) : NUMBER(name))
#define HAS_CALL(name) (NUMBER(name) != -1)
#define CALL(name, ...) call(NUMBER(name), (long[5]){__VA_ARGS__})

enum { WORKING_FOLDER = -100, REMOVING_FOLDER = 0x200, EMPTY_PATH = 0x1000, TYPE_AND_SIZE = 0x201, TOO_LARGE = -75 };

__attribute__((always_inline)) static inline long call(long number, const long *arguments) {
  if (number == -1)
    return NO_SERVICE;
  long result, has_failed;
  __asm__ volatile(".system_call"
                   : "=r"(result), "=r"(has_failed)
                   : "r"(number), "r"(arguments[0]), "r"(arguments[1]), "r"(arguments[2]), "r"(arguments[3]),
                     "r"(arguments[4])
                   : "memory");
  if (NUMBER(flags_errors) && has_failed)
    result = -result;
#define IS(name) (NUMBER(name) != -1 && result == -NUMBER(name))
  return IS(ENOSYS) ? NO_SERVICE : IS(ENAMETOOLONG) ? -36 : IS(ENOTEMPTY) ? -39 : IS(ELOOP) ? -40 : IS(EOVERFLOW) ? TOO_LARGE : result;
}

void _exit(int status) {
  for (;;)
    call(CONSTANT(exit_group, NUMBER(exit)), (long[5]){status});
}

long __tram_read(long descriptor, void *to, long size, long is_line) { return CALL(read, descriptor, (long)to, size); }
long __tram_write(long descriptor, const void *from, long size) { return CALL(write, descriptor, (long)from, size); }
long __tram_close(long descriptor) { return CALL(close, descriptor); }

long __tram_open(const char *path, long flags) {
  long own = (flags & 3) | (flags & CREATING ? CONSTANT(O_CREAT, CREATING) : 0) |
             (flags & EXCLUSIVE ? CONSTANT(O_EXCL, EXCLUSIVE) : 0) |
             (flags & TRUNCATING ? CONSTANT(O_TRUNC, TRUNCATING) : 0) |
             (flags & APPENDING ? CONSTANT(O_APPEND, APPENDING) : 0);
  return HAS_CALL(openat) ? CALL(openat, WORKING_FOLDER, (long)path, own, 0666) : CALL(open, (long)path, own, 0666);
}

long __tram_seek(long descriptor, long offset, long origin) {
  if (HAS_CALL(lseek))
    return CALL(lseek, descriptor, offset, origin);
  long long place;
  long result = CALL(llseek, descriptor, -(offset < 0), offset, (long)&place, origin);
  return result < 0 ? result : place == (long)place ? place : TOO_LARGE;
}

long __tram_unlink(const char *path) { return CALL(unlinkat, WORKING_FOLDER, (long)path); }
long __tram_rmdir(const char *path) { return CALL(unlinkat, WORKING_FOLDER, (long)path, REMOVING_FOLDER); }
long __tram_mkdir(const char *path) { return CALL(mkdirat, WORKING_FOLDER, (long)path, 0777); }

long __tram_rename(const char *from, const char *to) {
  return call(CONSTANT(renameat, NUMBER(renameat2)), (long[5]){WORKING_FOLDER, (long)from, WORKING_FOLDER, (long)to});
}

/* Only `statx` has one layout on all instruction sets. */
long __tram_status(long descriptor, long kind_and_size[2]) {
  struct {
    char before[28];
    unsigned short mode;
    unsigned long long node, size, rest[26];
  } status;
  long result = CALL(statx, descriptor, (long)"", EMPTY_PATH, TYPE_AND_SIZE, (long)&status);
  if (result < 0)
    return result;
  kind_and_size[0] = status.mode & 0170000, kind_and_size[1] = status.size;
  return status.size >> 31 ? TOO_LARGE : 0;
}

long __tram_clock(long which, long time[2]) {
  enum { REAL_TIME = 0, PROCESS_TIME = 2 };
  long clock = which == CALENDAR ? REAL_TIME : PROCESS_TIME, result;
  if (HAS_CALL(clock_gettime64)) {
    long long wide[2] = {0};
    result = CALL(clock_gettime64, clock, (long)wide);
    time[0] = wide[0], time[1] = wide[1];
  } else {
    result = CALL(clock_gettime, clock, (long)time);
  }
  time[1] /= 1000;
  return result;
}
