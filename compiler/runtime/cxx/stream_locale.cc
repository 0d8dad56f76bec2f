// Gives each stream its locale.
#include "src/c++98/ios_locale.cc"
