#include "services.h"
#include <errno.h>

/* newlib numbers the errors up to ERANGE as Linux does. */
long __tram_checked(long result) {
  if (result >= 0)
    return result;
  errno = result >= -ERANGE      ? -result
          : result == -36        ? ENAMETOOLONG
          : result == NO_SERVICE ? ENOSYS
          : result == -39        ? ENOTEMPTY
          : result == -40        ? ELOOP
          : result == -75        ? EOVERFLOW
                                 : EIO;
  return -1;
}
