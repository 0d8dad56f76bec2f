/* Output goes straight to the STDOUT operation, whichever stream it is written to. There is no input and there are no
   files, so streams have no state. */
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
#define FOPEN_MAX 8
#define FILENAME_MAX 1024
#define L_tmpnam FILENAME_MAX
#define TMP_MAX 26
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2
/* The length of `-nan`. */
#define _PRINTF_NAN_LEN_MAX 4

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
#endif

#ifdef _COMPILING_NEWLIB
int siprintf(char *, const char *, ...);
int sniprintf(char *, size_t, const char *, ...);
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

#if __SSP_FORTIFY_LEVEL > 0
#include <ssp/stdio.h>
#endif

#endif
