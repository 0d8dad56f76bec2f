/* What a program may ask of its surroundings. The rest of the library is built on these.
   A `long` result is a count or a descriptor, or else minus one of Linux's generic error numbers. */

enum { NO_SERVICE = -38 };

/* The flags of `__tram_open`, beside 0, 1 or 2 for reading, writing or both. */
enum { CREATING = 0100, EXCLUSIVE = 0200, TRUNCATING = 01000, APPENDING = 02000 };

/* What `main` gets, up to a null pointer; or null if nothing was given. */
char **__tram_arguments(void);

/* With `is_line`, standard input gives no more than one line, so cycles do not depend on how a pipe was filled. */
long __tram_read(long descriptor, void *to, long size, long is_line);
long __tram_write(long descriptor, const void *from, long size);
long __tram_open(const char *path, long flags);
long __tram_close(long descriptor);
long __tram_seek(long descriptor, long offset, long origin);
long __tram_unlink(const char *path);
long __tram_rename(const char *from, const char *to);
long __tram_mkdir(const char *path);
long __tram_rmdir(const char *path);

/* Gives the file's type, as in `S_IFMT`, and its size. */
long __tram_status(long descriptor, long kind_and_size[2]);

/* Gives seconds and microseconds, since 1970 or since the program started. */
enum { CALENDAR, RUNNING };
long __tram_clock(long which, long time[2]);

/* The result if it is none of those errors. Otherwise this sets `errno`, and gives -1. */
long __tram_checked(long result);
