/* Prints a double exactly. It is a whole number times a power of two, so all its decimal digits come from multiplying
   that number by twos or by fives; they are then rounded, ties to even. No floating-point arithmetic is needed. */

/* A double has at most MAX_DIGITS digits, and only zeros after MAX_PLACES places. */
enum { MAX_DIGITS = 772, MAX_PLACES = 1100, LIMB = 10000 };

/* The value is 0.DIGITS times the base to the power `point`. The last digit is not 0, and zero has none. */
struct digits {
  int count, point;
  unsigned char digit[MAX_DIGITS];
};

static int digit_at(const struct digits *d, int index) { return index >= 0 && index < d->count ? d->digit[index] : 0; }

__attribute__((noinline)) static int multiply_add(uint16_t *limbs, int count, uint32_t factor, uint32_t carry) {
  for (int i = 0; i < count || carry; i++) {
    uint32_t sum = (i < count ? limbs[i] * factor : (count++, 0)) + carry;
    carry = sum / LIMB;
    limbs[i] = sum - carry * LIMB;
  }
  return count;
}

static void decimal_expansion(struct digits *d, uint64_t whole, int exponent) {
  uint16_t limbs[MAX_DIGITS / 4];
  int count = 0;
  for (; whole && !(whole & 1); whole >>= 1)
    exponent++;
  for (int part = 0; part < 4; part++, whole <<= 16)
    count = multiply_add(limbs, count, 65536, whole >> 48);
  for (int left = exponent < 0 ? -exponent : exponent; left && count;) {
    uint32_t factor = 1;
    for (; left && factor < 65536; left--)
      factor = exponent < 0 ? factor * 5 : factor * 2;
    count = multiply_add(limbs, count, factor, 0);
  }
  d->count = 0;
  while (count--)
    for (unsigned place = 0, rest = limbs[count]; place < 4; place++) {
      unsigned digit = rest / 1000;
      rest = (rest - digit * 1000) * 10;
      if (digit || d->count)
        d->digit[d->count++] = digit;
    }
  d->point = !d->count ? 1 : exponent < 0 ? d->count + exponent : d->count;
}

static void hexadecimal_expansion(struct digits *d, uint64_t whole) {
  for (d->count = 0; d->count < 14; whole <<= 4)
    d->digit[d->count++] = whole >> 52 & 15;
  d->point = 1;
}

__attribute__((noinline)) static void round_to(struct digits *d, int kept, int base) {
  while (d->count && !d->digit[d->count - 1])
    d->count--;
  if (kept >= d->count)
    return;
  int twice = 2 * digit_at(d, kept) + (d->count > kept + 1 || digit_at(d, kept - 1) & 1);
  int up = twice > base;
  for (d->count = kept < 0 ? 0 : kept; d->count && d->digit[d->count - 1] == (up ? base - 1 : 0);)
    d->count--;
  if (up && d->count)
    d->digit[d->count - 1]++;
  else if (up)
    d->digit[0] = d->count = 1, d->point++;
}

/* Writes an exponent's text before `end`, and gives its start. */
static char *exponent_text(char *end, int letter, int exponent, int least_digits) {
  for (unsigned rest = exponent < 0 ? -exponent : exponent; least_digits-- > 0 || rest; rest /= 10)
    *--end = '0' + rest % 10;
  *--end = exponent < 0 ? '-' : '+';
  *--end = letter;
  return end;
}

__attribute__((noinline)) static void format_float(struct field *field, unsigned long long bits) {
  int style = field->conversion | 32, to_case = field->conversion - style, alternate = field->flags & ALTERNATE;
  int biased = bits >> 52 & 0x7ff, precision = field->precision;
  uint64_t whole = bits & ((1ull << 52) - 1);
  char prefix[4] = {*sign_prefix(bits >> 63, field->flags)};
  if (biased == 0x7ff) {
    field->flags &= ~ZEROS;
    open_field(field, prefix, 3);
    for (const char *letter = whole ? "nan" : "inf"; *letter; letter++)
      repeat(field, *letter + to_case, 1);
    return;
  }
  whole |= (uint64_t)(biased != 0) << 52;
  int exponent = (biased ? biased : 1) - 1023;
  int zeros = 0;
  if (USES_HUGE && precision > MAX_PLACES) {
    zeros = style == 'g' && !alternate ? 0 : precision - MAX_PLACES;
    precision = MAX_PLACES;
  }

  struct digits d;
  char buffer[8], *end = buffer + sizeof buffer, *suffix = end;
  if (style == 'a') {
    char *mark = prefix + (*prefix != 0);
    mark[0] = '0', mark[1] = 'x' + to_case;
    hexadecimal_expansion(&d, whole);
    round_to(&d, precision < 0 ? 14 : precision + 1, 16);
    precision = precision >= 0 ? precision : d.count ? d.count - 1 : 0;
    suffix = exponent_text(end, 'p' + to_case, whole ? exponent : 0, 1);
  } else {
    decimal_expansion(&d, whole, exponent - 52);
    precision = precision < 0 ? 6 : precision + (style == 'g' && !precision);
    round_to(&d, precision + (style == 'f' ? d.point : style == 'e'), 10);
    if (style == 'g') {
      style = d.point > precision || d.point < -3 ? 'e' : 'f';
      precision = (alternate ? precision : d.count) - (style == 'e' ? 1 : d.point);
      precision = precision < 0 ? 0 : precision;
    }
    if (style == 'e')
      suffix = exponent_text(end, 'e' + to_case, d.point - 1, 2);
  }

  int point = style == 'f' ? d.point : 1, first = point > 0 ? 0 : point - 1, has_point = precision || alternate;
  open_field(field, prefix, point - first + has_point + precision + zeros + (end - suffix));
  for (int index = first; index < point + precision; index++) {
    int digit = digit_at(&d, index);
    repeat(field, digit < 10 ? '0' + digit : 'a' - 10 + digit + to_case, 1);
    repeat(field, '.', has_point && index == point - 1);
  }
  if (USES_HUGE)
    repeat(field, '0', zeros);
  while (suffix != end)
    repeat(field, *suffix++, 1);
}
