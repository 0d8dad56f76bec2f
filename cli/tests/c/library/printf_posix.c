/* The forms of `printf` that POSIX and C23 add, and those of glibc. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

int main(void) {
    printf("[%'d] [%'08u] [%b] [%#b] [%#B] [%#010llb]\n", 1234567, 89u, 5u, 0u, 6u, 9ull);
    printf("[%3$s %1$lld %2$c %1$llx %%]\n", -5000000000ll, 'c', "third");
    printf("[%2$*1$d] [%2$-*1$.*4$d] [%3$.*4$f]\n", 6, 42, 2.5, 3);
    printf("[%C] [%3lc] [%S] [%.2ls] [%qd]\n", (wint_t)L'a', (wint_t)L'b', L"wide", L"wide", 1ll << 40);

    signed char small;
    long long large;
    printf("four%hhn and more%lln\n", &small, &large);
    printf("%d %lld\n", small, large);

    char buffer[64];
    errno = EDOM;
    snprintf(buffer, sizeof buffer, "%m");
    printf("%d\n", strcmp(buffer, strerror(EDOM)));

    int count = snprintf(buffer, sizeof buffer, "%ls", L"\u20ac");
    printf("%d %d\n", count, errno == EILSEQ);
    count = snprintf(buffer, sizeof buffer, "%2147483648d", 1);
    printf("%d %d\n", count, errno == EOVERFLOW);
    count = snprintf(buffer, sizeof buffer, "%.2000f|", 0.5);
    printf("%d %s\n", count, buffer);

    char *text;
    count = asprintf(&text, "%s-%05d", "heap", 7);
    printf("%d %s\n", count, text);
    free(text);
    fflush(stdout);
    return dprintf(1, "%d\n", dprintf(-1, "closed %d\n", 1));
}
