/* Streams on files, and the calls beneath them. It runs in an empty folder. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((noinline)) static void show(int line, long value) { printf("%d: %ld\n", line, value); }
#define SHOW(value) show(__LINE__, value)
#define FAILS(call, error) (errno = 0, SHOW((call) && errno == (error)))

static char text[700];

static void writing_and_reading(void) {
    FILE *file = fopen("a.txt", "w");
    SHOW(fprintf(file, "one\n") + fprintf(file, "%s", "two\n") + fprintf(file, "%c", '3') + fprintf(file, "%d\n", 45));
    fputs("x", file), fputs("yz", file);
    for (int index = 0; index < 600; index++)
        putc('a' + index % 26, file);
    SHOW(ftell(file));
    FAILS(fgetc(file) == EOF && ferror(file), EBADF);
    SHOW(fclose(file));

    file = fopen("a.txt", "rb");
    FAILS(fputc('x', file) == EOF, EBADF);
    SHOW(fprintf(file, "%d", 1) < 0);
    clearerr(file);
    SHOW(ungetc('>', file));
    fputs(fgets(text, sizeof text, file), stdout);
    puts(fgets(text, 3, file));
    SHOW(ungetc('W', file)), SHOW(ftell(file)), SHOW(getc(file));
    fpos_t mark;
    fgetpos(file, &mark);
    SHOW(fread(text, 7, 100, file)), SHOW(!!feof(file)), SHOW(ferror(file));
    fsetpos(file, &mark);
    SHOW(feof(file)), SHOW(getc(file));
    SHOW(fseek(file, -2, SEEK_END)), SHOW(getc(file)), SHOW(fseek(file, -600, SEEK_CUR)), SHOW(getc(file));
    FAILS(fseek(file, -1, SEEK_SET), EINVAL);
    rewind(file);
    char *line = NULL;
    size_t room;
    for (long length; (length = getline(&line, &room, file)) >= 0;)
        SHOW(length);
    fclose(file);
}

static void updating(void) {
    FILE *file = fopen("a.txt", "r+");
    getc(file), fseek(file, 0, SEEK_CUR), fputs("NE", file), fflush(file);
    SHOW(getc(file));
    fseek(file, 3, SEEK_END), fputc('!', file), fclose(file);
    file = fopen("a.txt", "a+");
    SHOW(getc(file));
    rewind(file), fputs("end", file);
    SHOW(ftell(file));
    fclose(file);
    file = fopen("a.txt", "a");
    SHOW(ftell(file));
    fclose(file);

    file = tmpfile();
    fprintf(file, "%d", 1234), rewind(file);
    int number;
    SHOW(fscanf(file, "%d", &number)), SHOW(number);
    fclose(file);
}

static void names_and_descriptors(void) {
    FAILS(!fopen("missing", "r"), ENOENT);
    FAILS(!fopen("", "r"), ENOENT);
    FAILS(!fopen("a.txt", "wx"), EEXIST);
    FAILS(!fopen("a.txt", "q"), EINVAL);
    FAILS(!fopen("a.txt/", "r"), ENOTDIR);
    SHOW(mkdir("folder", 0777));
    FAILS(!fopen("folder", "w"), EISDIR);
    int descriptor = open("folder/../folder/b", O_RDWR | O_CREAT, 0666);
    SHOW(write(descriptor, "abcdef", 6)), SHOW(dprintf(descriptor, "%d", 78)), SHOW(lseek(descriptor, 2, SEEK_SET));
    SHOW(read(descriptor, text, 100)), SHOW(text[5]), SHOW(read(descriptor, text, 100));
    struct stat status;
    SHOW(fstat(descriptor, &status)), SHOW(status.st_size), SHOW(S_ISREG(status.st_mode));
    SHOW(close(descriptor));
    FAILS(close(descriptor), EBADF);
    FAILS(read(99, text, 1) < 0, EBADF);
    SHOW(stat("folder", &status)), SHOW(S_ISDIR(status.st_mode)), SHOW(access("folder/b", R_OK | W_OK));
    FAILS(remove("folder"), ENOTEMPTY);
    SHOW(rename("folder/b", "b")), SHOW(remove("folder"));
    FAILS(unlink("folder/b"), ENOENT);
}

int main(void) {
    writing_and_reading();
    updating();
    names_and_descriptors();
    /* These are flushed by the exit. */
    fputs("left open", fopen("open.txt", "w"));
    freopen("out.txt", "w", stdout);
    printf("a line\n"), putchar('c');
    return 0;
}
