// The room for `cin`, `cout`, `cerr` and `clog`. Only a program that names one of them pays for constructing them.
#include "src/c++98/globals_io.cc"

namespace {

alignas(std::ios_base::Init) char console[sizeof(std::ios_base::Init)];

// Programs have the priorities from 101.
[[gnu::constructor(100)]] void open_console() { new (console) std::ios_base::Init; }
[[gnu::destructor(100)]] void close_console() { reinterpret_cast<std::ios_base::Init *>(console)->~Init(); }

} // namespace
