// Constructs `cin`, `cout`, `cerr` and `clog`.
#include "src/c++98/ios_init.cc"
