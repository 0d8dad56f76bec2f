/* Sharpening an image with a cross of five pixels, saturated to bytes. */
#include "../chstone/workload.h"

enum { WIDTH = 128, HEIGHT = 48 };

static uint8_t image[HEIGHT + 2][WIDTH + 2], sharp[HEIGHT][WIDTH];

static bool round_is_right(void) {
    uint32_t checksum = 0;
    image[1][1] = (uint8_t)seed;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            int around = image[y][x + 1] + image[y + 1][x] + image[y + 1][x + 2] + image[y + 2][x + 1];
            sharp[y][x] = (uint8_t)clamp((12 * image[y + 1][x + 1] - around + 4) >> 3, 0, 255);
        }
    }
    for (int y = 0; y < HEIGHT; y++) {
        uint32_t brightness = 0;
        for (int x = 0; x < WIDTH; x++) brightness += sharp[y][x];
        checksum = fold(checksum, brightness);
    }
    return checksum == 0xeb723b91;
}

int main(void) {
    uint32_t state = seed;
    fill_random((uint8_t *)image, sizeof image, &state);
    return run_rounds(round_is_right);
}
