/* Uses a device's registers, and memory beside them, at each width. The last access may be to nothing. */

#define AT(type, address) (*(volatile type *)(address))

typedef unsigned char bytes __attribute__((vector_size(16), aligned(1)));

volatile int fails, mixed, inside = 5;

int main(void) {
  int code = AT(int, 0x40000004) + AT(unsigned char, 0x40000009) + AT(short, 0x4000000e) + inside;
  AT(int, 0x40000020) = code;
  AT(char, 0x40000025) = 0x11;
  AT(short, 0x4000002a) = 0x2233;
  AT(short, 0x50000002) = 0x4455;
  AT(char, 0x50000006) = AT(char, 0x50000003);
#pragma clang loop unroll(disable)
  for (int i = 0; i < 2; ++i)
    ((bytes *)0x40000203)[i] = ((bytes *)0x40000105)[i] + 1;
  /* Only the upper half of this word lies outside. */
  AT(int, 0x200) = 0x0a0b0c0d;
  mixed = AT(int, 0x200);
  if (fails)
    AT(int, 0x40000ffc) = 0;
  return code;
}
