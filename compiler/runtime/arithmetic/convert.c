/* Conversions between the IEEE 754 formats, on bit patterns. */
#include <stdint.h>

struct format {
  int width, fraction;
};

#define HALF (struct format){16, 10}
#define FLOAT (struct format){32, 23}
#define DOUBLE (struct format){64, 52}

static inline int top_exponent(struct format format) { return (1 << (format.width - format.fraction - 1)) - 1; }

__attribute__((always_inline)) static inline uint64_t convert(uint64_t x, struct format from, struct format to) {
  uint64_t sign = (x >> (from.width - 1) & 1) << (to.width - 1), infinite = (uint64_t)top_exponent(to) << to.fraction;
  uint64_t implicit = 1ull << from.fraction, significand = x & (implicit - 1);
  int exponent = x >> from.fraction & top_exponent(from);
  if (exponent == top_exponent(from))
    return sign | infinite | (uint64_t)(significand != 0) << (to.fraction - 1);
  if (exponent)
    significand |= implicit;
  else if (!significand)
    return sign;
  else
    for (exponent = 1; significand < implicit; exponent--)
      significand += significand;

  exponent += top_exponent(to) / 2 - top_exponent(from) / 2;
  if (to.fraction > from.fraction)
    return sign | (((uint64_t)(exponent - 1) << to.fraction) + (significand << (to.fraction - from.fraction)));
  if (exponent >= top_exponent(to))
    return sign | infinite;
  if (exponent < -to.fraction)
    return sign;
  for (; exponent < 1; exponent++)
    significand = significand >> 1 | (significand & 1);
  int dropped = from.fraction - to.fraction;
  significand += (1ull << (dropped - 1)) - 1 + (significand >> dropped & 1);
  return sign | (((uint64_t)(exponent - 1) << to.fraction) + (significand >> dropped));
}

uint64_t __extendsfdf2(uint32_t x) { return convert(x, FLOAT, DOUBLE); }
uint32_t __truncdfsf2(uint64_t x) { return convert(x, DOUBLE, FLOAT); }
uint32_t __extendhfsf2(uint32_t x) { return convert(x, HALF, FLOAT); }
uint32_t __truncsfhf2(uint32_t x) { return convert(x, FLOAT, HALF); }
uint32_t __truncdfhf2(uint64_t x) { return convert(x, DOUBLE, HALF); }
