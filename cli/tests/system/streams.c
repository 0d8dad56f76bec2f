/* Passes on a packet with some bits flipped, and then its length in a byte. */

#if BYTES == 4
typedef unsigned word;
#define RECEIVE _OA_RECEIVE32
#define SEND _OA_SEND32
#define FLIPPED 0x5a5a5a5a
#else
typedef unsigned char word __attribute__((vector_size(16)));
#define RECEIVE _OA_RECEIVE8X16
#define SEND _OA_SEND8X16
#define FLIPPED 0x5a
#endif

int main(void) {
  unsigned length = 0, last;
  do {
    word next;
    RECEIVE(0, next);
    _OA_RECEIVED_LAST(0, last);
    SEND(next ^ FLIPPED, 0);
    length += BYTES;
  } while (!last);
  _OA_SEND8(length, 1);
  return 0;
}
