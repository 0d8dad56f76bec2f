/* Nests whose inner loops stride across memory, or carry a value that is no sum. */
#include "data.h"

static int16_t left[8][40], right[40][24], product[8][24];
static int8_t activations[4][48], weights[48][35];
static int32_t outputs[4][35], totals[19];
static int16_t channels[40][16], smooth[40][16];

KERNEL void multiply(void) {
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 24; j++) { // lanes
            unsigned sum = 0;
            for (int k = 0; k < 40; k++) sum += left[i][k] * right[k][j];
            product[i][j] = clamp((int)sum >> 16, -32768, 32767);
        }
}
KERNEL void layer(int depth, int width) {
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < width; j++) { // lanes
            int sum = j;
            for (int k = 0; k < depth; k++) sum += activations[i][k] * weights[k][j];
            outputs[i][j] = sum;
        }
}
KERNEL void add_columns(void) {
    for (int j = 0; j < 19; j++) // lanes
        for (int k = 0; k < 40; k++) totals[j] += right[k][j];
}
KERNEL void filter_channels(void) {
    for (int channel = 0; channel < 16; channel++) { // lanes
        int16_t level = 0;
        for (int at = 0; at < 40; at++) smooth[at][channel] = level += (channels[at][channel] - level) >> 3;
    }
}
KERNEL void rows_first(void) {
    for (int i = 0; i < 8; i++)
        for (int k = 0; k < 40; k++)
            for (int j = 0; j < 24; j++) product[i][j] += left[i][k] * right[k][j]; // lanes
}
KERNEL void triangle(void) {
    for (int j = 0; j < 24; j++) {
        int sum = 0;
        for (int k = 0; k < j; k++) sum += right[k][j];
        product[0][j] = sum;
    }
}
KERNEL void feeds_back(void) {
    for (int j = 1; j < 17; j++) {
        int sum = 0;
        for (int k = 0; k < 40; k++) sum += right[k][j - 1];
        right[0][j] = sum;
    }
}

int main(void) {
    FILL(left), FILL(right), FILL(activations), FILL(weights), FILL(channels);
    CHECK(multiply(), product);
    for (int width = 15; width <= 35; width += 1 + width / 17 * 5) CHECK(layer(width & 1 ? 48 : width - 16, width), outputs);
    CHECK((add_columns(), add_columns()), totals);
    CHECK(filter_channels(), smooth);
    CHECK(rows_first(), product);
    CHECK(triangle(), product);
    CHECK(feeds_back(), right);
}
