/* Asks on one unit's stream, and waits for each answer on another's. */

volatile int rounds = 6;

int main(void) {
  unsigned answer;
  _OA_SEND32(1, 1);
  _OA_RECEIVE32(0, answer);
#pragma clang loop unroll(disable)
  for (int left = rounds; left > 0; --left) {
    _OA_SEND32(answer, 1);
    _OA_RECEIVE32(0, answer);
  }
  return answer;
}
