// `to_chars` for floats.
#include "src/c++17/floating_to_chars.cc"
