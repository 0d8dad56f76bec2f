/* Changes its variables, and keeps the memory busy with loads and stores, some of them in one cycle. */

static volatile int runs, calls = 40;
unsigned char bytes[48] __attribute__((used)) = "These bytes are changed by every run of this.";
volatile unsigned sum;
/* The host may set `holds` before a start. Then the program waits for `released`. */
volatile int holds, released, unused __attribute__((used));

int main(void) {
  while (holds && !released) {
  }
#pragma clang loop unroll(disable)
  for (int pass = runs; pass < 3; ++pass)
#pragma clang loop unroll(disable)
    for (int i = 0; i < 32; ++i)
      bytes[i + 1] = bytes[i + 1] + bytes[i + 7 + pass];
  unsigned total = 0;
#pragma clang loop unroll(disable) vectorize(disable)
  for (int i = 0; i < 48; ++i)
    total = total * 3 + bytes[i];
  sum = total;
  _OA_STDOUT('o');
  _OA_STDOUT('k');
  ++runs;
  return calls += 2;
}
