cmake_minimum_required(VERSION 4.4)

# Otherwise `project` gives Tally's version to an including project that has none.
if(DEFINED PROJECT_NAME)
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    set(CMAKE_PROJECT_VERSION${part} "${CMAKE_PROJECT_VERSION${part}}")
  endforeach()
endif()
project(Tally VERSION 0.1.0 DESCRIPTION "A memory manager that a VM embeds" LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_INSTALL_DOCDIR share/doc/tally CACHE STRING "Where the manual is installed")
  include(GNUInstallDirs)  # It writes to the cache, which an including project shares.
endif()
include(cmake/Compiler.cmake)
include(cmake/Folders.cmake)
include(cmake/Unity.cmake)

add_subdirectory(runtime)

# A project that includes this one gets the library alone.
if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/Included.cmake)
  return()
endif()

option(BUILD_TESTING "Build the tests" ON)
option(TALLY_BUILD_BENCHMARKS "Build tally-bench" ON)

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(BUILD_TESTING)
  enable_testing()
  include(cmake/Testing.cmake)
endif()

tally_add_subdirectories(hosts/*)
add_subdirectory(tools)
if(TALLY_BUILD_BENCHMARKS)
  tally_add_subdirectories(benchmarks)
endif()
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
