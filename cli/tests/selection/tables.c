/* LLVM would make a table of the inner loop. The status is 0 if the result is right. */
volatile unsigned char message[] = "The quick brown fox jumps over the lazy dog";

int main(void) {
    unsigned crc = ~0u;
    for (unsigned i = 0; i < sizeof message - 1; i++) {
        crc ^= message[i];
        for (int bit = 0; bit < 8; bit++)
            if (crc & 1)
                crc = crc >> 1 ^ 0xedb88320;
            else
                crc >>= 1;
    }
    return ~crc != 0x414fa339;
}
