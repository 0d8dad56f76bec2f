/* qsort, bsearch and the arithmetic of stdlib.h. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "../show.h"

static int by_value(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int by_text(const void *a, const void *b) { return strcmp(a, b); }

int main(void) {
    static int numbers[100];
    uint32_t state = OPAQUE(7);
    for (int i = 0; i < COUNT(numbers); i++) numbers[i] = (int)(state = state * 69069 + 1) >> 8;
    int wanted = numbers[17], absent = 12345;
    qsort(numbers, COUNT(numbers), sizeof *numbers, by_value);
    SHOW_EACH(int, numbers, 1, a);
    SHOW((int *)bsearch(&wanted, numbers, COUNT(numbers), sizeof *numbers, by_value) - numbers);
    SHOW(bsearch(&absent, numbers, COUNT(numbers), sizeof *numbers, by_value) == NULL);

    char words[][7] = {"socket", "bus", "port", "guard", "move", "bus"};
    qsort(words, COUNT(words), sizeof *words, by_text);
    for (int i = 0; i < COUNT(words); i++) puts(words[i]);

    SHOW(div(OPAQUE(-7), 2).rem + abs(OPAQUE(-4)));
    SHOW(lldiv(OPAQUE(-(7LL << 40)), 1000).quot + llabs(OPAQUE(-(1LL << 35))));
    srand(3);
    int first = rand();
    srand(3);
    assert(first >= 0 && first <= RAND_MAX);
    SHOW(rand() == first);
    return 0;
}
