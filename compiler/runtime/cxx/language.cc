// What the language itself calls: RTTI, and the ends of a program that would have thrown an exception.
#include "libsupc++/array_type_info.cc"
#include "libsupc++/bad_alloc.cc"
#include "libsupc++/bad_array_new.cc"
#include "libsupc++/bad_cast.cc"
#include "libsupc++/bad_typeid.cc"
#include "libsupc++/class_type_info.cc"
#include "libsupc++/dyncast.cc"
#include "libsupc++/eh_aux_runtime.cc"
#include "libsupc++/eh_term_handler.cc"
#include "libsupc++/eh_terminate.cc"
#include "libsupc++/eh_unex_handler.cc"
#include "libsupc++/enum_type_info.cc"
#include "libsupc++/function_type_info.cc"
#include "libsupc++/fundamental_type_info.cc"
#include "libsupc++/hash_bytes.cc"
#include "libsupc++/pbase_type_info.cc"
#include "libsupc++/pmem_type_info.cc"
#include "libsupc++/pointer_type_info.cc"
#include "libsupc++/pure.cc"
#include "libsupc++/si_class_type_info.cc"
#include "libsupc++/tinfo.cc"
#include "libsupc++/vmi_class_type_info.cc"

std::exception::~exception() noexcept {}
const char *std::exception::what() const noexcept { return "std::exception"; }
bool std::uncaught_exception() noexcept { return false; }
int std::uncaught_exceptions() noexcept { return 0; }

// There is one thread, whose variables end with the program.
extern "C" int __cxxabiv1::__cxa_thread_atexit(void (*destroy)(void *), void *object, void *) noexcept {
  static struct Entry {
    void (*destroy)(void *);
    void *object;
    Entry *earlier;
  } *latest;
  latest = new Entry{destroy, object, latest};
  return std::atexit([] {
    Entry entry = *latest;
    latest = entry.earlier;
    entry.destroy(entry.object);
  });
}

void *__dso_handle;
