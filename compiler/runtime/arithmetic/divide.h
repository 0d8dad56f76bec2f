/* Long division of the unsigned type `word`, which the including file defines. It takes a step for each bit of the
   quotient. Division by zero ends the program as SIGFPE would. */

void _exit(int) __attribute__((noreturn));

struct division {
  word quotient, remainder;
};

__attribute__((always_inline)) static inline struct division divide(word n, word d) {
  if (n < d)
    return (struct division){0, n};
  if (!d)
    _exit(136);
  word half = n >> 1, top = 1;
  unsigned bits = 0;
  while (d <= half >> 3)
    d <<= 4, top <<= 4, bits += 4;
  while (d <= half)
    d += d, top += top, bits++;
  /* The remainder moves up, and the quotient fills the bits that it leaves: one subtraction serves both. */
  n -= d;
  for (unsigned left = bits; left; left--)
    n = n >= d >> 1 ? n + n - (d - 1) : n + n;
  return (struct division){(n & (top - 1)) | top, n >> bits};
}

static inline word with_sign(word x, int negative) { return negative ? -x : x; }
