/* Arguments, standard input and standard error. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

int main(int argc, char **argv) {
    for (int index = 1; index < argc; index++)
        printf("[%s]", argv[index]);
    printf("%d %d\n", argc, !argv[argc]);

    char word[16] = "", set[16] = "", *taken = NULL, letter = 0;
    int a = 0, b = 0, length = 0, count = read(0, word, 3);
    float single = 0;
    double real = 0;
    printf("%d %s\n", count, word);
    count = scanf("%d,%i %3s%c%n", &a, &b, word, &letter, &length);
    printf("%d: %d %d %s %c %d\n", count, a, b, word, letter, length);
    count = scanf("%f%lf %[^;\n];%*d %ms 100%%", &single, &real, set, &taken);
    printf("%d: %a %a %s %s\n", count, single, real, set, taken);
    count = scanf("%2d%d", &a, &b);
    printf("%d: %d %d %c\n", count, a, b, getchar());
    count = scanf("%d", &a);
    printf("%d %c\n", count, getchar());
    for (b = 0; (count = scanf("%d,", &a)) == 1;)
        b += a;
    printf("%d %d %d %d\n", count, b, !!feof(stdin), getchar());

    fprintf(stderr, "plain\n"), fprintf(stderr, "%d\n", b), fputs("more\n", stderr), fputc('!', stderr);
    write(2, "raw\n", 4);
    return argc;
}
