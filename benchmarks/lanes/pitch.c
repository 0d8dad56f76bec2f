/* The pitch of a sound: the lag at which it best correlates with itself. */
#include "../chstone/workload.h"

enum { WINDOW = 320, SHORTEST = 20, LONGEST = 148 };

static int16_t sound[WINDOW + LONGEST];

static bool round_is_right(void) {
    uint32_t checksum = 0;
    int32_t best = 0, pitch = 0;
    sound[0] = seed % 64;
    for (int lag = SHORTEST; lag < LONGEST; lag++) {
        int32_t correlation = 0;
        for (int i = 0; i < WINDOW; i++) correlation += sound[i] * sound[i + lag];
        if (correlation > best) best = correlation, pitch = lag;
        checksum = fold(checksum, correlation);
    }
    return pitch == 64 && checksum == 0xe3dd29f9;
}

int main(void) {
    fill_sound(sound, WINDOW + LONGEST);
    for (int i = 0; i < WINDOW + LONGEST; i++) sound[i] /= 16;
    return run_rounds(round_is_right);
}
