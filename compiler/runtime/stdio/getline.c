#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

ssize_t getdelim(char **line, size_t *room, int last, FILE *stream) {
  if (!line || !room)
    return errno = EINVAL, -1;
  size_t count = 0;
  for (int c; (c = getc(stream)) != EOF;) {
    if (!*line || count + 2 > *room) {
      size_t wanted = 2 * count + 64;
      char *larger = realloc(*line, wanted);
      if (!larger)
        return errno = ENOMEM, -1;
      *line = larger, *room = wanted;
    }
    (*line)[count++] = c;
    (*line)[count] = 0;
    if (c == (unsigned char)last)
      break;
  }
  return count ? count : -1;
}

ssize_t getline(char **line, size_t *room, FILE *stream) { return getdelim(line, room, '\n', stream); }
