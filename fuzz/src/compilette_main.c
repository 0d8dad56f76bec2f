static volatile unsigned state = 0x2545f491;

__attribute__((noinline)) static unsigned draw(void) {
  unsigned x = state;
  x ^= x << 13, x ^= x >> 17, x ^= x << 5;
  return state = x;
}

/* Zeros, ones, powers of two, their neighbours and numbers of any length, with either sign. */
__attribute__((noinline)) static int corner(void) {
  unsigned kind = draw() >> 8, size = draw() & 31;
  int value = kind & 4 ? draw() >> size : kind & 8 ? draw() & 1 : (1u << size) + (kind & 16 ? (kind >> 5) % 3 - 1 : 0);
  return kind & 3 ? value : -value;
}

int main(void) {
  static int in[16], out[2][16];
  static lane vectors[2][64];
  void *code = h2_malloc(1 << 16);
#pragma nounroll
  for (int round = 0; round < 40; round++) {
#pragma nounroll
    for (int k = 0; k < 8; k++) {
      values[k] = corner(), shifts[k] = draw() & 31, lengths[k] = draw() % 5;
      do
        divisors[k] = corner();
      while (!divisors[k]);
    }
    lanes = 1 + draw() % 17;
    int (*generated)(int *, int *, lane *) = generate(code);
    if (!generated)
      return printf("round %d: generation fails\n", round), 1;
#pragma nounroll
    for (int k = 0; k < 64; k++)
      in[k % 16] = corner(), vectors[0][k] = vectors[1][k] = corner();
    if (generated(in, out[0], vectors[0]) != plain(in, out[1], vectors[1]) || memcmp(out[0], out[1], sizeof out[0]) ||
        memcmp(vectors[0], vectors[1], sizeof vectors[0]))
      return printf("round %d: the results differ\n", round), 1;
  }
  puts("all agree");
}
