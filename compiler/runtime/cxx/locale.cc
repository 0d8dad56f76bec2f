// Constructs the C locale.
#include "src/c++98/locale_init.cc"
#include "src/c++98/localename.cc"
