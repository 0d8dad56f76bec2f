/* Asks the simulator for services, in a way that needs no hardware.

   The simulator knows the procedures `__tram_service_NAME` by their names. When one is entered, it serves the request
   that the argument points to, and puts the result into its first word. On hardware that word stays NO_SERVICE. */
#include "services.h"

#define SERVICE(name)                                                                                                  \
  __attribute__((noinline)) static void __tram_service_##name(long *request) {                                         \
    __asm__ volatile("" : : "r"(request) : "memory");                                                                  \
  }

#define ASK(name, ...)                                                                                                 \
  long request[] = {NO_SERVICE, __VA_ARGS__};                                                                          \
  __tram_service_##name(request);                                                                                      \
  return request[0]

SERVICE(arguments);
SERVICE(read);
SERVICE(write);
SERVICE(open);
SERVICE(close);
SERVICE(seek);
SERVICE(unlink);
SERVICE(rename);
SERVICE(mkdir);
SERVICE(rmdir);
SERVICE(status);
SERVICE(clock);

/* The pointers come first in the buffer, and then the texts. */
static long fill_with_arguments(char **buffer, long size) { ASK(arguments, (long)buffer, size); }

char **__tram_arguments(void) {
  static char *buffer[1024 / sizeof(char *)];
  return fill_with_arguments(buffer, sizeof buffer) < 0 ? 0 : buffer;
}

long __tram_read(long descriptor, void *to, long size, long is_line) { ASK(read, descriptor, (long)to, size, is_line); }
long __tram_write(long descriptor, const void *from, long size) { ASK(write, descriptor, (long)from, size); }
long __tram_open(const char *path, long flags) { ASK(open, (long)path, flags); }
long __tram_close(long descriptor) { ASK(close, descriptor); }
long __tram_seek(long descriptor, long offset, long origin) { ASK(seek, descriptor, offset, origin); }
long __tram_unlink(const char *path) { ASK(unlink, (long)path); }
long __tram_rename(const char *from, const char *to) { ASK(rename, (long)from, (long)to); }
long __tram_mkdir(const char *path) { ASK(mkdir, (long)path); }
long __tram_rmdir(const char *path) { ASK(rmdir, (long)path); }
long __tram_status(long descriptor, long kind_and_size[2]) { ASK(status, descriptor, (long)kind_and_size); }
long __tram_clock(long which, long time[2]) { ASK(clock, which, (long)time); }
