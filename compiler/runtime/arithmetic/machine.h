/* What the machine at hand can do. The plugin answers before the optimiser runs, so only one way of a routine is kept.
   The features are `multiplier`, `shifter` (by any count), `right_shift` (if only by one) and `clz`, all on words.
   A 64-bit machine that lacks those may have a `narrow_multiplier` and a `narrow_divider`, of 32 bits.
   `block` is the size in bytes of the widest register beyond a word that moves to and from any address, or 0.
   `stdout` is the STDOUT operation. `state` is 0 in a routine that is linked late, which must use no variables. */
#ifndef HAS
#define HAS(feature)                                                                                                   \
  ({                                                                                                                   \
    int answer;                                                                                                        \
    __asm__(".has " #feature : "=r"(answer));                                                                          \
    answer;                                                                                                            \
  })
#endif
