// Clocks, `random_device`, `valarray` and what `<regex>` throws.
#include "src/c++11/chrono.cc"
#include "src/c++11/random.cc"
#include "src/c++11/regex.cc"
#include "src/c++98/valarray.cc"
