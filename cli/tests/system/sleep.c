/* Sleeps until there is a job or a byte. It tells the host of each job, and echoes each byte until a zero. */

volatile int job, result, wakings;

int main(void) {
  for (;;) {
    _OA_SLEEP(0);
    int wanted = job, has_byte, byte;
    ++wakings;
    if (wanted) {
      result = wanted + 1;
      job = 0;
      _OA_INTERRUPT(0);
    }
    _OA_STREAM_IN_STATUS(0, has_byte);
    if (has_byte) {
      _OA_STREAM_IN(0, byte);
      if (!byte)
        return 7;
      _OA_STREAM_OUT(byte);
    }
  }
}
