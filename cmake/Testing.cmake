find_package(GTest REQUIRED)
include(GoogleTest)

# The watchdog: a test that hangs fails after this many seconds.
if(TALLY_SANITIZE)
  set(TALLY_TEST_TIMEOUT 600)
else()
  set(TALLY_TEST_TIMEOUT 180)
endif()

# More takes longer to compile than it saves.
if(TALLY_SANITIZE MATCHES address OR TALLY_COVERAGE)
  set(TALLY_TEST_OPTIMISATION -O0)
else()
  set(TALLY_TEST_OPTIMISATION -O1)
endif()

# tally_add_test(NAME SOURCES file... [LIBRARIES target...])
# A GoogleTest program that sees the library's internals. Each of its cases runs in a process of its own.
function(tally_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} tally_static tally_internals GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_compile_options(${name} PRIVATE ${TALLY_TEST_OPTIMISATION})
  # UBSan would look for a signature in front of generated code.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  tally_warnings(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT ${TALLY_TEST_TIMEOUT})
endfunction()

# tally_add_command_test(NAME COMMAND [ARGUMENT...])
# A test that passes when the command exits with status 0.
function(tally_add_command_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${TALLY_TEST_TIMEOUT})
endfunction()
