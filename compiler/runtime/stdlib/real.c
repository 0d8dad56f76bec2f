/* Text to floating point, rounded once. A number is a fraction of two whole numbers times a power of two, and long
   division gives its bits. No floating-point arithmetic, multiplier or heap is needed. */
#include "text.h"
#include <errno.h>

/* No tie between two doubles has more than MAX_DIGITS digits, so later ones count only as zero or not. Beyond
   MAX_POINT places from the point, all is zero or infinite. The limbs hold 16 to the power of MAX_DIGITS. */
enum { MAX_DIGITS = 770, MAX_POINT = 330, LIMB_BITS = 27, MAX_LIMBS = 4 * MAX_DIGITS / LIMB_BITS + 3 };
enum { LIMB_MASK = (1 << LIMB_BITS) - 1, MAX_EXPONENT = 1 << 27 };

/* The lowest limb is first, and the last is not 0. */
struct whole {
  int count;
  uint32_t limb[MAX_LIMBS];
};

struct number {
  struct whole numerator, denominator;
  int twos;
  /* Whether the value is slightly more, since digits were dropped. */
  int is_inexact;
};

/* `factor` is 2, 5, 10 or 16. */
__attribute__((noinline)) static void multiply_add(struct whole *x, int factor, uint32_t carry) {
  for (int i = 0; i < x->count; i++) {
    uint32_t limb = x->limb[i], fivefold = (limb << 2) + limb;
    carry += factor == 2 ? limb << 1 : factor == 5 ? fivefold : factor == 10 ? fivefold << 1 : limb << 4;
    x->limb[i] = carry & LIMB_MASK;
    carry >>= LIMB_BITS;
  }
  if (carry)
    x->limb[x->count++] = carry;
}

static int is_less(const struct whole *a, const struct whole *b) {
  if (a->count != b->count)
    return a->count < b->count;
  for (int i = a->count; i--;)
    if (a->limb[i] != b->limb[i])
      return a->limb[i] < b->limb[i];
  return 0;
}

static void subtract(struct whole *a, const struct whole *b) {
  int32_t borrow = 0;
  for (int i = 0; i < a->count; i++) {
    int32_t difference = a->limb[i] - (i < b->count ? b->limb[i] : 0) - borrow;
    a->limb[i] = difference & LIMB_MASK;
    borrow = difference < 0;
  }
  while (a->count && !a->limb[a->count - 1])
    a->count--;
}

/* The next bit of the fraction, which is less than 2. */
static int next_bit(struct number *x) {
  int bit = !is_less(&x->numerator, &x->denominator);
  if (bit)
    subtract(&x->numerator, &x->denominator);
  multiply_add(&x->numerator, 2, 0);
  return bit;
}

struct format {
  int fraction, bias;
  uint64_t infinite, quiet, sign;
};

static const struct format formats[] = {{23, 127, 0xffu << 23, 1 << 22, 1u << 31},
                                        {52, 1023, 0x7ffull << 52, 1ull << 51, 1ull << 63}};

/* The nearest to a number that is not zero, with ties to even. */
static uint64_t rounded(struct number *x, const struct format *format) {
  for (; !is_less(&x->numerator, &x->denominator); x->twos++)
    multiply_add(&x->denominator, 2, 0);
  for (; is_less(&x->numerator, &x->denominator); x->twos--)
    multiply_add(&x->numerator, 2, 0);
  int biased = x->twos + format->bias, is_tiny = biased < 1;
  if (biased > 2 * format->bias)
    return errno = ERANGE, format->infinite;
  int count = format->fraction + (is_tiny ? biased : 1);
  uint64_t bits = 0;
  for (int left = count; left > 0; left--)
    bits += bits + next_bit(x);
  int half = count >= 0 && next_bit(x), rest = x->numerator.count || x->is_inexact;
  /* The leading one, and any carry out of rounding, add to the exponent. */
  bits += (half && (rest || bits & 1)) + (is_tiny ? 0 : (uint64_t)(biased - 1) << format->fraction);
  if (bits == format->infinite || (is_tiny && (half || rest)))
    errno = ERANGE;
  return bits;
}

/* Steps over a word if it is there, in either case. */
static int read_word(struct text text, size_t *at, const char *word) {
  size_t end = *at;
  for (; *word; word++)
    if ((character(text, end++) | 32) != *word)
      return 0;
  *at = end;
  return 1;
}

/* Steps over what may follow `nan` in parentheses. */
static void skip_payload(struct text text, size_t *at) {
  if (character(text, *at) != '(')
    return;
  size_t end = *at + 1;
  while (digit_value(character(text, end)) < 36 || character(text, end) == '_')
    end++;
  if (character(text, end) == ')')
    *at = end + 1;
}

/* Whether a digit comes next, perhaps after the point. */
static int has_digit(struct text text, size_t at, unsigned base) {
  return digit_value(character(text, at + (character(text, at) == '.'))) < base;
}

/* Steps over an exponent if there is one. */
static int read_exponent(struct text text, size_t *at, const char *letter) {
  size_t end = *at;
  if (!read_word(text, &end, letter) || is_space(character(text, end)))
    return 0;
  int negative = read_sign(text, &end), exponent = 0;
  for (unsigned digit; (digit = digit_value(character(text, end))) < 10; *at = ++end)
    exponent = exponent < MAX_EXPONENT ? exponent * 10 + digit : exponent;
  return negative ? -exponent : exponent;
}

static uint64_t read_digits(struct text text, size_t *at, unsigned base, const struct format *format) {
  struct number x;
  x.numerator.count = x.is_inexact = 0;
  x.denominator.count = x.denominator.limb[0] = 1;
  /* The value is the numerator, which has `digits` digits, times the base to the power of `scale`. */
  int digits = 0, scale = 0;
  for (int is_fraction = 0;; ++*at) {
    unsigned c = character(text, *at), digit = digit_value(c);
    if (c == '.' && !is_fraction) {
      is_fraction = 1;
    } else if (digit >= base) {
      break;
    } else if (digits < MAX_DIGITS) {
      multiply_add(&x.numerator, base, digit);
      digits += x.numerator.count != 0;
      scale -= is_fraction;
    } else {
      x.is_inexact |= digit != 0;
      scale += !is_fraction;
    }
  }
  int exponent = read_exponent(text, at, base == 16 ? "p" : "e");
  if (!digits)
    return 0;
  if (base == 16) {
    x.twos = 4 * scale + exponent;
    return rounded(&x, format);
  }
  x.twos = scale += exponent;
  if (digits + scale > MAX_POINT || digits + scale < -MAX_POINT)
    return errno = ERANGE, digits + scale > 0 ? format->infinite : 0;
  for (; scale > 0; scale--)
    multiply_add(&x.numerator, 5, 0);
  for (; scale < 0; scale++)
    multiply_add(&x.denominator, 5, 0);
  return rounded(&x, format);
}

size_t __tram_read_real(struct text text, int is_double, uint64_t *bits) {
  const struct format *format = &formats[is_double];
  size_t at = 0;
  int negative = read_sign(text, &at);
  if (read_word(text, &at, "inf")) {
    read_word(text, &at, "inity");
    *bits = format->infinite;
  } else if (read_word(text, &at, "nan")) {
    skip_payload(text, &at);
    *bits = format->infinite | format->quiet;
  } else if (has_digit(text, at, 10)) {
    int is_marked = character(text, at) == '0' && (character(text, at + 1) | 32) == 'x';
    int is_hexadecimal = is_marked && has_digit(text, at + 2, 16);
    at += is_hexadecimal ? 2 : 0;
    *bits = read_digits(text, &at, is_hexadecimal ? 16 : 10, format);
  } else {
    return *bits = 0;
  }
  *bits |= negative ? format->sign : 0;
  return at;
}
