// The parts of the containers and the utilities that are not templates.
#include "src/c++98/list.cc"
#include "src/c++98/tree.cc"
#include "src/c++11/functexcept.cc"
#include "src/c++11/functional.cc"
#include "src/c++11/hash_c++0x.cc"
#include "src/c++11/hashtable_c++0x.cc"
#include "src/c++11/placeholders.cc"
#include "src/c++11/shared_ptr.cc"
