// The classes of errors, which a program may pass around though it cannot throw them.
#include "src/c++11/system_error.cc"
#include "src/c++98/stdexcept.cc"

// libstdc++ has the rest in a file that needs its old `string`.
#define FROM_TEXT(Error)                                                                                               \
  std::Error::Error(const char *text) : Error(string(text)) {}
#define COPIED(Error)                                                                                                  \
  std::Error::Error(const Error &other) noexcept : _M_msg(other._M_msg) {}                                             \
  std::Error::Error(Error &&) noexcept = default;                                                                      \
  std::Error &std::Error::operator=(const Error &) noexcept = default;                                                 \
  std::Error &std::Error::operator=(Error &&) noexcept = default;

COPIED(logic_error)
COPIED(runtime_error)
FROM_TEXT(domain_error)
FROM_TEXT(invalid_argument)
FROM_TEXT(length_error)
FROM_TEXT(logic_error)
FROM_TEXT(out_of_range)
FROM_TEXT(overflow_error)
FROM_TEXT(range_error)
FROM_TEXT(runtime_error)
FROM_TEXT(underflow_error)
