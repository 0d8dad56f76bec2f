/* Image analysis: a histogram, a threshold, erosion, and the labelling of connected regions. */
#include "../chstone/workload.h"
#include <string.h>

enum { WIDTH = 56, HEIGHT = 40, PIXELS = WIDTH * HEIGHT };

static int percentile(const uint8_t *pixels, int count, int rank) {
    uint16_t histogram[256] = {0};
    for (int at = 0; at < count; at++) histogram[pixels[at]]++;
    int level = 0;
    while ((rank -= histogram[level]) > 0) level++;
    return level;
}

static void erode(const uint8_t *from, uint8_t *to, int width, int height, int level) {
    memset(to, 0, width * height);
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            const uint8_t *pixel = from + y * width + x;
            to[y * width + x] = pixel[0] > level && pixel[-1] > level && pixel[1] > level && pixel[width] > level;
        }
}

static int root(uint16_t *parents, int at) {
    while (parents[at] != at) at = parents[at] = parents[parents[at]];
    return at;
}

static bool round_is_right(void) {
    static uint8_t image[PIXELS], mask[PIXELS];
    static uint16_t parents[PIXELS];
    uint32_t state = seed, checksum = 0;
    fill_random(image, PIXELS, &state);
    for (int at = WIDTH; at < PIXELS; at++) image[at] = (2 * image[at] + 3 * (image[at - 1] + image[at - WIDTH])) >> 3;
    erode(image, mask, WIDTH, HEIGHT, percentile(image, PIXELS, PIXELS / 3));
    for (int at = 0; at < PIXELS; at++) {
        parents[at] = at;
        if (!mask[at]) continue;
        if (mask[at - 1]) parents[at] = root(parents, at - 1);
        if (mask[at - WIDTH]) parents[root(parents, at - WIDTH)] = root(parents, at);
    }
    for (int at = 0; at < PIXELS; at++)
        if (mask[at]) checksum = fold(checksum, root(parents, at));
    return checksum == 0xe8982435;
}

int main(void) { return run_rounds(round_is_right); }
