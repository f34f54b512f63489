cmake_minimum_required(VERSION 3.21)
project(Tally VERSION 0.1.0 DESCRIPTION "A memory manager that a VM embeds" LANGUAGES C CXX)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Folders.cmake)
include(cmake/Unity.cmake)

add_subdirectory(runtime)

# A project that includes this one gets the library alone.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

option(BUILD_TESTING "Build the tests" ON)
option(TALLY_BUILD_BENCHMARKS "Build tally-bench" ON)

include(cmake/Install.cmake)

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
