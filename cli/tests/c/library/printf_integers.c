/* Formatting of integers, characters and strings. */
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

static void print_through_list(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
}

int main(void) {
    printf("%d %i %u %x %X %o %c %s %%\n", INT_MIN, INT_MAX, UINT_MAX, 0xbeef, 0xbeef, 8, 'c', "text");
    printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d] [%8.3d] [%.0d]\n", 42, 42, -42, 42, 42, 7, -7, 0);
    printf("[%#x] [%#o] [%#x] [%#08x] [%*d] [%*d] [%.*s]\n", 255, 8, 0, 255, 4, 1, -4, 2, 2, "abc");
    printf("[%6s] [%-6s] [%.0s] [%3c]\n", "ab", "ab", "ab", 'z');
    printf("%hhd %hhu %hd %hu %ld %lu\n", 200, -1, 40000, -1, LONG_MIN, ULONG_MAX);
    printf("%lld %llu %llx %" PRId64 " %" PRIu32 "\n", LLONG_MIN, ULLONG_MAX, 1ULL << 60, INT64_MAX, UINT32_MAX);
    printf("%zu %td %jd\n", sizeof(long long), (ptrdiff_t)-3, (intmax_t)1 << 40);
    print_through_list("%s %d\n", "list", -1);

    char buffer[16];
    int length = snprintf(buffer, 6, "%d-%s", 1234, "5678");
    printf("%d %s %d\n", length, buffer, snprintf(NULL, 0, "%x", 0x12345));
    length = sprintf(buffer, "%03d", 5);
    printf("%d\n", printf("%d %s\n", length, buffer));

    fputs("fputs ", stdout);
    fputc('c', stdout);
    fwrite(" fwrite ", 1, 8, stdout);
    fprintf(stdout, "%s\n", "fprintf");
    printf("no newline at the end");
    return fflush(stdout);
}
