// `std::pmr`.
#include "src/c++17/memory_resource.cc"
