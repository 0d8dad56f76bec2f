# Made by tram cc --print cmake. Use it as in: cmake -B build --toolchain THIS-FILE

set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR @processor@)

# The compiler takes clang's options. CMake cannot find that out, since it looks for strings in a binary program.
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER @compiler@)
  set(CMAKE_${language}_COMPILER_ID_RUN TRUE)
  set(CMAKE_${language}_COMPILER_ID Clang)
  set(CMAKE_${language}_COMPILER_VERSION @version@)
  set(CMAKE_${language}_COMPILER_FRONTEND_VARIANT GNU)
  set(CMAKE_${language}_EXTENSIONS_COMPUTED_DEFAULT ON)
  set(CMAKE_${language}_FLAGS_DEBUG_INIT -O0)
  set(CMAKE_EXECUTABLE_SUFFIX_${language} .tceasm)
endforeach()
set(CMAKE_C_STANDARD_COMPUTED_DEFAULT 17)
set(CMAKE_CXX_STANDARD_COMPUTED_DEFAULT 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)

# Checks such as check_type_size look for strings too.
get_property(TRAM_IS_CHECK GLOBAL PROPERTY IN_TRY_COMPILE)
if(TRAM_IS_CHECK)
  add_link_options(-O1 --quick --show-strings)
endif()

# ctest and try_run put a program's arguments right after it, and tram sim wants -- between them.
set(TRAM_SIM_OPTIONS "" CACHE STRING "More options for tram sim, such as --dir .")
string(CONCAT TRAM_SIM @simulator@ " ${TRAM_SIM_OPTIONS} " [["$0" -- "$@"]])
set(CMAKE_CROSSCOMPILING_EMULATOR /bin/sh -c "${TRAM_SIM}")
