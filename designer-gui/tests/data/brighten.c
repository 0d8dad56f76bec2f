#include <stdio.h>

unsigned char pixels[256], glow[256];
volatile int count = 256;

__attribute__((noinline)) void brighten(int n) {
    for (int i = 0; i < n; i++) pixels[i] = pixels[i] + glow[i] > 255 ? 255 : pixels[i] + glow[i];
}

int main(void) {
    for (int i = 0; i < 16; i++) ((volatile unsigned char *)glow)[i] = 0xa0 + i;
    for (int pass = 0; pass < 20; pass++) brighten(count);
    printf("%d\n", pixels[3]);
}
