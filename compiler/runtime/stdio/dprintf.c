#include "file.h"

int vdprintf(int descriptor, const char *format, va_list arguments) {
  if (descriptor == 1 || descriptor == 2) {
    FILE *stream = descriptor == 1 ? stdout : stderr;
    if (!HAS_FILES || !file_of(stream)->buffer)
      return vfprintf(stream, format, arguments);
  }
  unsigned char buffer[BUFFER_SIZE];
  struct file file = {.descriptor = descriptor, .flags = CAN_WRITE, .buffer = buffer};
  __tram_use_files();
  int count = vfprintf((FILE *)&file, format, arguments);
  return fflush((FILE *)&file) ? -1 : count;
}

int dprintf(int descriptor, const char *format, ...) { WITH_ARGUMENTS(vdprintf(descriptor, format, arguments)); }
int vdiprintf(int descriptor, const char *format, va_list arguments) { return vdprintf(descriptor, format, arguments); }
int diprintf(int descriptor, const char *format, ...) { WITH_ARGUMENTS(vdprintf(descriptor, format, arguments)); }
