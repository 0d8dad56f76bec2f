/* What differs where `long` and pointers have 64 bits. */
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

static volatile __int128 huge = ((__int128)123456789123456789 << 50) + 12345;
static volatile long negative = -(1l << 50) - 3, far = 1l << 40;
static char array[8];

/* Each `__int128` starts at a multiple of 16 bytes. */
static __attribute__((noinline)) long mixed(int count, ...) {
    va_list list;
    va_start(list, count);
    long sum = 0;
    while (count--) {
        sum += va_arg(list, int);
        sum += va_arg(list, __int128) >> 60;
    }
    va_end(list);
    return sum;
}

int main(void) {
    __int128 product = (unsigned __int128)huge * negative;
    printf("%ld %ld %lx %lx\n", (long)(huge / negative), (long)(huge % 1000003), (long)(product >> 64), (long)product);
    printf("%g %g %ld %ld\n", (double)huge, (float)(unsigned long)negative, (long)(float)negative, mixed(2, 1, huge, -2, huge));
    printf("%zu %td %" PRIx64 " %" PRIdPTR " %jd %lu\n", negative, negative, negative, negative, negative, ULONG_MAX);
    printf("%2$ld %1$d %3$s\n", 1, negative, "third");

    long number;
    size_t size;
    void *pointer;
    int count = sscanf("-9000000000 12345678901 0x1234567890", "%ld %zu %p", &number, &size, &pointer);
    printf("%d %ld %zu %p\n", count, number, size, pointer);
    printf("%ld %lu %ld\n", strtol("99999999999999999999", 0, 10), strtoul("ffffffffff", 0, 16), ldiv(negative, 7).rem);
    printf("%ld %ld %ld %g\n", lround(negative * 1.5), lrint(negative * 0.25), lroundf(negative), scalbln(1, far));

    printf("%d %d %d\n", __builtin_popcountl(negative), __builtin_clzl(far), __builtin_ctzl(far));
    printf("%lx %d\n", __builtin_bswap64(negative), __builtin_mul_overflow(negative, far, &number));
    volatile uintptr_t beyond = (uintptr_t)array + (1l << 40);
    printf("%lx %zu\n", beyond - (uintptr_t)array, (uintptr_t)malloc(far >> 38) % 16);

    volatile _Complex _Float16 z = __builtin_complex((_Float16)3, (_Float16)4);
    printf("%g %g\n", (double)__real__(z * z), (double)__imag__(z * z / z));
    return 0;
}
