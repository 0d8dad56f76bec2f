/* Variable arguments of every kind, copied and passed on. */
#include "../show.h"

#include <stdarg.h>

struct triple {
    char tag;
    int numbers[3];
};

static NOINLINE void show_list(const char *kinds, va_list list) {
    for (; *kinds; kinds++) {
        if (*kinds == 'i') SHOW(va_arg(list, int));
        if (*kinds == 'l') SHOW(va_arg(list, long long));
        if (*kinds == 'd') SHOW(va_arg(list, double));
        if (*kinds == 'p') SHOW(*va_arg(list, const char *));
        if (*kinds == 's') {
            struct triple triple = va_arg(list, struct triple);
            SHOW(triple.tag + triple.numbers[0] - triple.numbers[2]);
        }
    }
}

static NOINLINE void show_twice(long long first, const char *kinds, ...) {
    va_list list, copy;
    va_start(list, kinds);
    va_copy(copy, list);
    SHOW(first);
    show_list(kinds, list);
    show_list(kinds, copy);
    va_end(copy);
    va_end(list);
}

static int total(int count, ...) {
    va_list list;
    va_start(list, count);
    int sum = 0;
    while (count--) sum = 2 * sum + va_arg(list, int);
    va_end(list);
    return sum;
}

int main(void) {
    show_twice(-1, "");
    show_twice(2, "ilidpsl", (char)-3, 0x1122334455667788, (unsigned short)65535, 2.5f, "x",
               (struct triple){1, {20, 0, 300}}, -5LL);
    int (*volatile indirect)(int, ...) = total;
    SHOW(indirect(12, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, total(2, 5, 6), total(0)));
    return 0;
}
