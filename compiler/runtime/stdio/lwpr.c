#include "../arithmetic/opaque.h"
#include <lwpr.h>
#include <stdio.h>

void lwpr_print_str(const char *text) { fputs(text, stdout); }
void lwpr_newline(void) { putchar('\n'); }

/* By subtraction, since the machines that need this seldom have a divider. */
void lwpr_print_int(int number) {
  static const unsigned powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};
  unsigned rest = number;
  if (number < 0)
    putchar('-'), rest = -rest;
  int place = 9;
  while (place && powers[place] > rest)
    place--;
  for (; place >= 0; place--) {
    int digit = '0';
    for (; rest >= powers[place]; rest = opaque(rest - powers[place]))
      digit++;
    putchar(digit);
  }
}

void lwpr_print_hex(unsigned number) {
  int digits = 8;
  for (; digits > 1 && number >> 28 == 0; digits--)
    number <<= 4;
  for (; digits; digits--, number <<= 4)
    putchar("0123456789abcdef"[number >> 28]);
}
