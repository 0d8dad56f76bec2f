/* What the machine at hand can do. The plugin answers before the optimiser runs, so only one way of a routine is kept.
   The features are `multiplier`, `shifter` (by any count), `right_shift` (if only by one) and `clz`. */
#ifndef HAS
#define HAS(feature)                                                                                                   \
  ({                                                                                                                   \
    int answer;                                                                                                        \
    __asm__(".has " #feature : "=r"(answer));                                                                          \
    answer;                                                                                                            \
  })
#endif
