// `from_chars` for floats.
#include "src/c++17/floating_from_chars.cc"
