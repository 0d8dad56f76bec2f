// Streams and the facets of locales. A specialisation has to come before its first use.
#include "config/locale/generic/c_locale.cc"
#include "config/locale/generic/collate_members.cc"
#include "config/locale/generic/monetary_members.cc"
#include "config/locale/generic/numeric_members.cc"
#include "config/locale/generic/messages_members.cc"
#include "config/locale/generic/time_members.cc"
#include "config/locale/generic/codecvt_members.cc"
#include "config/locale/newlib/ctype_members.cc"
#include "config/os/newlib/ctype_configure_char.cc"
#include "config/io/basic_file_stdio.cc"
#include "src/c++98/codecvt.cc"
#include "src/c++98/istream.cc"
#include "src/c++98/compatibility.cc"
#include "src/c++98/istream-string.cc"
#include "src/c++98/streambuf.cc"
#include "src/c++98/locale.cc"
#include "src/c++98/locale_facets.cc"
#include "src/c++11/codecvt.cc"
#include "src/c++11/ctype.cc"
#include "src/c++11/ios.cc"

void std::__throw_ios_failure(const char *) { __builtin_abort(); }
void std::__throw_ios_failure(const char *, int) { __builtin_abort(); }
