/* Constants at the edges of every immediate width. */
#include "../show.h"

static volatile uint32_t sum;

#define USE(value) sum = (sum << 1) + (sum >> 31) + (value);
#define AROUND(bit) USE((1u << bit) - 1) USE(1u << bit) USE(-(1u << bit)) USE(-(1u << bit) - 1) SHOW(sum);

int main(void) {
    AROUND(0) AROUND(1) AROUND(2) AROUND(3) AROUND(4) AROUND(5) AROUND(6) AROUND(7)
    AROUND(8) AROUND(9) AROUND(11) AROUND(12) AROUND(15) AROUND(16) AROUND(19) AROUND(20)
    AROUND(23) AROUND(24) AROUND(30) AROUND(31)
    USE(0xdeadbeef) USE(0x00ff00ff) USE(0xab000000) USE(0xdeadbeef)
    SHOW(sum + 0xfedcba9876543210);
    return 0;
}
