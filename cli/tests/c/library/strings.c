/* string.h and ctype.h, the block functions at every alignment and overlap. */
#include <ctype.h>
#include <string.h>

#include "../show.h"

static unsigned char bytes[64];

static int sign(int value) { return (value > 0) - (value < 0); }

static uint64_t after_block_functions(int to, int from, size_t size) {
    for (int i = 0; i < COUNT(bytes); i++) bytes[i] = (unsigned char)(i * 5);
    memcpy(bytes + 32 + to, bytes + from, size);
    uint64_t sum = (uint64_t)sign(memcmp(bytes + 32 + to, bytes + 2, size));
    memmove(bytes + to, bytes + from, size);
    memset(bytes + 40 + from, 0x180 + to, size / 2);
    for (int i = 0; i < COUNT(bytes); i++) sum = mix(sum, bytes[i]);
    return sum;
}

int main(void) {
    static const volatile int offsets[] = {0, 1, 2, 4, 7}, sizes[] = {0, 3, 8, 23};
    for (int size = 0; size < COUNT(sizes); size++)
        SHOW_PAIRS(int, offsets, 1, after_block_functions(a, b, sizes[size]));

    static const char *const volatile texts[] = {"", "a", "abc", "abd", "cab, abc and \xe9"};
    SHOW_EACH(const char *, texts, 1, strlen(a));
    SHOW_PAIRS(const char *, texts, 1, sign(strcmp(a, b)) + 4 * sign(strncmp(a, b, 2)));
    SHOW_PAIRS(const char *, texts, 1, strspn(a, b) + 32 * strcspn(a, b));
    SHOW_PAIRS(const char *, texts, strstr(a, b), strstr(a, b) - a);
    SHOW_PAIRS(const char *, texts, strpbrk(a, b), strpbrk(a, b) - a);
    SHOW_EACH(const char *, texts, strchr(a, 'a'), strrchr(a, 'a') - (const char *)memchr(a, 'a', strlen(a)));

    char line[40];
    strncat(strcat(strcpy(line, texts[2]), " ,two,"), texts[4], 8);
    for (char *word = strtok(line, ", "); word; word = strtok(NULL, ", ")) puts(word);
    SHOW(strncpy(line, texts[1], 5)[4]);

    uint64_t classes = 0;
    for (int c = -1; c < 256; c++) {
        int kinds = !isalpha(c) + 2 * !isdigit(c) + 4 * !isspace(c) + 8 * !ispunct(c);
        kinds += 16 * !isxdigit(c) + 32 * !isprint(c);
        classes = mix(classes, (uint64_t)(kinds + 64 * toupper(c) + tolower(c)));
    }
    SHOW(classes);
    return 0;
}
