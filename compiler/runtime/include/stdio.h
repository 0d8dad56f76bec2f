/* The standard streams are constants, so a program that only prints has no state for them. */
#ifndef _STDIO_H_
#define _STDIO_H_

#include <sys/reent.h>
#include <sys/types.h>
#define __need___va_list
#include <stdarg.h>
#include <stddef.h>

#ifndef __FILE_defined
#define __FILE_defined
typedef __FILE FILE;
#endif
typedef long fpos_t;

#define stdin ((FILE *)8)
#define stdout ((FILE *)16)
#define stderr ((FILE *)24)

#define EOF (-1)
#define BUFSIZ 1024
#define FOPEN_MAX 64
#define FILENAME_MAX 1024
#define L_tmpnam 20
#define TMP_MAX 16777216
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2
/* The length of `-nan`. */
#define _PRINTF_NAN_LEN_MAX 4

#ifdef __cplusplus
extern "C" {
#endif

int putchar(int);
int putc(int, FILE *);
int fputc(int, FILE *);
int puts(const char *);
int fputs(const char *__restrict, FILE *__restrict);
size_t fwrite(const void *__restrict, size_t, size_t, FILE *__restrict);
void perror(const char *);

int printf(const char *__restrict, ...);
int fprintf(FILE *__restrict, const char *__restrict, ...);
int sprintf(char *__restrict, const char *__restrict, ...);
int snprintf(char *__restrict, size_t, const char *__restrict, ...);
int vprintf(const char *__restrict, __gnuc_va_list);
int vfprintf(FILE *__restrict, const char *__restrict, __gnuc_va_list);
int vsprintf(char *__restrict, const char *__restrict, __gnuc_va_list);
int vsnprintf(char *__restrict, size_t, const char *__restrict, __gnuc_va_list);

#if __POSIX_VISIBLE >= 200809
int dprintf(int, const char *__restrict, ...) __attribute__((__format__(__printf__, 2, 3)));
int vdprintf(int, const char *__restrict, __gnuc_va_list);
#endif
#if __MISC_VISIBLE || _POSIX_C_SOURCE - 0 >= 202405L || __STDC_WANT_LIB_EXT2__ - 0
int asprintf(char **__restrict, const char *__restrict, ...) __attribute__((__format__(__printf__, 2, 3)));
int vasprintf(char **__restrict, const char *__restrict, __gnuc_va_list);
#endif

int sscanf(const char *__restrict, const char *__restrict, ...);
int vsscanf(const char *__restrict, const char *__restrict, __gnuc_va_list);
int scanf(const char *__restrict, ...);
int fscanf(FILE *__restrict, const char *__restrict, ...);
int vscanf(const char *__restrict, __gnuc_va_list);
int vfscanf(FILE *__restrict, const char *__restrict, __gnuc_va_list);

#if __STDC_VERSION__ >= 202311L
#pragma redefine_extname sscanf __tram_c23_sscanf
#pragma redefine_extname vsscanf __tram_c23_vsscanf
#pragma redefine_extname scanf __tram_c23_scanf
#pragma redefine_extname vscanf __tram_c23_vscanf
#pragma redefine_extname fscanf __tram_c23_fscanf
#pragma redefine_extname vfscanf __tram_c23_vfscanf
#endif

/* newlib's forms for integers only. */
#if __MISC_VISIBLE || defined _COMPILING_NEWLIB
int iprintf(const char *, ...) __attribute__((__format__(__printf__, 1, 2)));
int fiprintf(FILE *, const char *, ...) __attribute__((__format__(__printf__, 2, 3)));
int siprintf(char *, const char *, ...) __attribute__((__format__(__printf__, 2, 3)));
int sniprintf(char *, size_t, const char *, ...) __attribute__((__format__(__printf__, 3, 4)));
int asiprintf(char **, const char *, ...) __attribute__((__format__(__printf__, 2, 3)));
int diprintf(int, const char *, ...) __attribute__((__format__(__printf__, 2, 3)));
int viprintf(const char *, __gnuc_va_list);
int vfiprintf(FILE *, const char *, __gnuc_va_list);
int vsiprintf(char *, const char *, __gnuc_va_list);
int vsniprintf(char *, size_t, const char *, __gnuc_va_list);
int vasiprintf(char **, const char *, __gnuc_va_list);
int vdiprintf(int, const char *, __gnuc_va_list);
int iscanf(const char *, ...) __attribute__((__format__(__scanf__, 1, 2)));
int fiscanf(FILE *, const char *, ...) __attribute__((__format__(__scanf__, 2, 3)));
int siscanf(const char *, const char *, ...) __attribute__((__format__(__scanf__, 2, 3)));
int viscanf(const char *, __gnuc_va_list);
int vfiscanf(FILE *, const char *, __gnuc_va_list);
int vsiscanf(const char *, const char *, __gnuc_va_list);
#endif

int getchar(void);
int getc(FILE *);
int fgetc(FILE *);
int ungetc(int, FILE *);
char *fgets(char *__restrict, int, FILE *__restrict);
size_t fread(void *__restrict, size_t, size_t, FILE *__restrict);

FILE *fopen(const char *__restrict, const char *__restrict);
FILE *freopen(const char *__restrict, const char *__restrict, FILE *__restrict);
FILE *tmpfile(void);
char *tmpnam(char *);
int fclose(FILE *);
int fflush(FILE *);
int feof(FILE *);
int ferror(FILE *);
void clearerr(FILE *);
int fseek(FILE *, long, int);
long ftell(FILE *);
void rewind(FILE *);
int fgetpos(FILE *__restrict, fpos_t *__restrict);
int fsetpos(FILE *, const fpos_t *);
void setbuf(FILE *__restrict, char *__restrict);
int setvbuf(FILE *__restrict, char *__restrict, int, size_t);
int remove(const char *);
int rename(const char *, const char *);

#if __POSIX_VISIBLE
FILE *fdopen(int, const char *);
int fileno(FILE *);
int fseeko(FILE *, off_t, int);
off_t ftello(FILE *);
void flockfile(FILE *);
int ftrylockfile(FILE *);
void funlockfile(FILE *);
#define getc_unlocked(stream) getc(stream)
#define getchar_unlocked() getchar()
#define putc_unlocked(c, stream) putc(c, stream)
#define putchar_unlocked(c) putchar(c)
#endif
#if __POSIX_VISIBLE >= 200809
ssize_t getdelim(char **__restrict, size_t *__restrict, int, FILE *__restrict);
ssize_t getline(char **__restrict, size_t *__restrict, FILE *__restrict);
#endif
#if __BSD_VISIBLE
void setlinebuf(FILE *);
#endif

#ifdef __cplusplus
}
#endif

#if __SSP_FORTIFY_LEVEL > 0
#include <ssp/stdio.h>
#endif

#endif
