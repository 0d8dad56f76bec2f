/* Temporary files. They lie among the program's other files, and are named in order, so that runs repeat. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LETTERS = 6 };

static void next_name(char *letters) {
  static unsigned count;
  unsigned number = count++;
  for (int index = LETTERS; index--; number >>= 4)
    letters[index] = 'a' + (number & 15);
}

int mkstemp(char *name) {
  size_t length = strlen(name);
  if (length < LETTERS || strcmp(name + length - LETTERS, "XXXXXX"))
    return errno = EINVAL, -1;
  int descriptor;
  do {
    next_name(name + length - LETTERS);
    descriptor = open(name, O_RDWR | O_CREAT | O_EXCL);
  } while (descriptor < 0 && errno == EEXIST);
  return descriptor;
}

FILE *tmpfile(void) {
  char name[] = "tmp-XXXXXX";
  int descriptor = mkstemp(name);
  if (descriptor < 0)
    return NULL;
  unlink(name);
  FILE *stream = fdopen(descriptor, "w+");
  if (!stream)
    close(descriptor);
  return stream;
}

char *tmpnam(char *name) {
  static char own[L_tmpnam];
  name = strcpy(name ? name : own, "tmp-XXXXXX");
  do
    next_name(name + strlen(name) - LETTERS);
  while (access(name, F_OK) == 0);
  return errno == ENOENT ? name : NULL;
}
