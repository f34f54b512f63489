# Language standards, optimisation, sanitizers and warnings.

option(TALLY_WERROR "Treat compiler warnings as errors" OFF)
set(TALLY_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize=")

if(NOT DEFINED TALLY_LEAST_GNU)
  set(TALLY_LEAST_GNU 16)
endif()
set(TALLY_LEAST_Clang 22)
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${TALLY_LEAST_${CMAKE_CXX_COMPILER_ID}}")
  message(FATAL_ERROR "Tally needs GCC 16 or Clang 22, but ${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}.")
endif()

# For Tally's own sources. The public headers keep to C11 and C++20, which tests/guide checks.
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # There are none, and scanning rules out unity builds.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  add_link_options(LINKER:--build-id)  # A trace knows its binaries by it, and not every GCC asks for one.

  find_program(TALLY_CCACHE ccache)
  if(TALLY_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_C_COMPILER_LAUNCHER "${TALLY_CCACHE}")
    set(CMAKE_CXX_COMPILER_LAUNCHER "${TALLY_CCACHE}")
  endif()
endif()

# Messages name source files from the top of the tree.
add_compile_options("-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")

if(TALLY_SANITIZE)
  add_compile_options(-fsanitize=${TALLY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TALLY_SANITIZE})
endif()

function(tally_warnings target)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wshadow -Wundef -Wformat=2 -Wimplicit-fallthrough
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>"
    "$<$<COMPILE_LANGUAGE:CXX>:-Woverloaded-virtual>"
    "$<$<BOOL:${TALLY_WERROR}>:-Werror>")
endfunction()
