/* Matching descriptors of 64 bytes: for each query, the nearest of a set in the Manhattan distance. */
#include "../chstone/workload.h"

enum { LENGTH = 64, QUERIES = 24, KNOWN = 96 };

static uint8_t queries[QUERIES][LENGTH], known[KNOWN][LENGTH];

static bool round_is_right(void) {
    uint32_t checksum = 0;
    queries[0][0] = (uint8_t)seed;
    for (int query = 0; query < QUERIES; query++) {
        int least = INT32_MAX, nearest = 0;
        for (int other = 0; other < KNOWN; other++) {
            int distance = 0;
            for (int i = 0; i < LENGTH; i++) {
                int difference = queries[query][i] - known[other][i];
                distance += difference < 0 ? -difference : difference;
            }
            if (distance < least) least = distance, nearest = other;
        }
        checksum = fold(fold(checksum, least), nearest);
    }
    return checksum == 0x2d4634ea;
}

int main(void) {
    uint32_t state = seed;
    fill_random((uint8_t *)queries, sizeof queries, &state);
    fill_random((uint8_t *)known, sizeof known, &state);
    return run_rounds(round_is_right);
}
