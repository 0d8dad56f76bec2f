/* A program's own `malloc` serves the library too. Its other names, whatever they mean, do not disturb it. */
#include <stddef.h>

int puts(const char *), snprintf(char *, size_t, const char *, ...);
char *strndup(const char *, size_t);
double ldexp(double, int), nearbyint(double);

static _Alignas(16) char pool[8192];
static size_t used;

void *malloc(size_t bytes) {
    used += (bytes + 15) & -16;
    return pool + used - ((bytes + 15) & -16);
}

void free(void *contents) {}

static int is_in_pool(void *contents) { return (size_t)contents - (size_t)pool < sizeof pool; }

int dprintf = 3;
int finite(void) { return 0; }
const char *rint(void) { return "own rint"; }
int vsnprintf(void) { return 5; }

int main(void) {
    double (*volatile scale)(double, int) = ldexp, (*volatile round)(double) = nearbyint;
    char text[64], *copy = strndup("copy", 9);
    snprintf(text, sizeof text, "%s %d %s", copy, is_in_pool(copy), rint());
    puts(text);
    return (int)round(scale(1.3, dprintf)) + vsnprintf() + finite();
}
