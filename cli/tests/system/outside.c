/* All of its data lies behind the master port. */

volatile short values[5] = {1, -2, 300, 4, 5};
volatile int total;

int main(void) {
  for (int i = 0; i < 5; ++i)
    total += values[i];
  return total;
}
