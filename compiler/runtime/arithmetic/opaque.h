/* The same word, of which the optimiser then knows nothing. It would otherwise see that the steps of a shift or of a
   division add up to the very operation that the machine lacks. */
static inline unsigned opaque(unsigned word) {
  __asm__("" : "+r"(word));
  return word;
}
