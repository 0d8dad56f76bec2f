/* Input is always at its end, and no file can be opened. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static int fail(int reason) {
  errno = reason;
  return -1;
}

int getchar(void) { return EOF; }
int getc(FILE *stream) { return EOF; }
int fgetc(FILE *stream) { return EOF; }
int ungetc(int c, FILE *stream) { return EOF; }
char *fgets(char *to, int room, FILE *stream) { return NULL; }
size_t fread(void *to, size_t each, size_t count, FILE *stream) { return 0; }
int scanf(const char *format, ...) { return EOF; }
int fscanf(FILE *stream, const char *format, ...) { return EOF; }
int vscanf(const char *format, va_list arguments) { return EOF; }
int vfscanf(FILE *stream, const char *format, va_list arguments) { return EOF; }
int feof(FILE *stream) { return stream == stdin; }
int ferror(FILE *stream) { return 0; }
void clearerr(FILE *stream) {}

FILE *fopen(const char *name, const char *mode) { return fail(ENOSYS), NULL; }
FILE *freopen(const char *name, const char *mode, FILE *stream) { return fail(ENOSYS), NULL; }
FILE *tmpfile(void) { return fail(ENOSYS), NULL; }
char *tmpnam(char *name) { return NULL; }
int remove(const char *name) { return fail(ENOSYS); }
int rename(const char *from, const char *to) { return fail(ENOSYS); }
int fclose(FILE *stream) { return 0; }

int fseek(FILE *stream, long offset, int origin) { return fail(ESPIPE); }
long ftell(FILE *stream) { return fail(ESPIPE); }
int fgetpos(FILE *stream, fpos_t *position) { return fail(ESPIPE); }
int fsetpos(FILE *stream, const fpos_t *position) { return fail(ESPIPE); }
void rewind(FILE *stream) {}
void setbuf(FILE *stream, char *buffer) {}
int setvbuf(FILE *stream, char *buffer, int mode, size_t size) { return 0; }
