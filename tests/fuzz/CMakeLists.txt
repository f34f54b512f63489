if(NOT TALLY_SANITIZE)  # A sanitizer's shadow memory does not fit under `ulimit -v`.
  tally_add_command_test(parsers.limits "${CMAKE_CURRENT_SOURCE_DIR}/limits_test.sh" "$<TARGET_FILE_DIR:tally>")
endif()

# Defined in every preset, so that the linter sees it. scripts/fuzz builds it.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tally-fuzz EXCLUDE_FROM_ALL ${sources})
target_include_directories(tally-fuzz PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(tally-fuzz PRIVATE tally_tool tally_internals scheme_front_end scheme_machine zstd)
target_compile_options(tally-fuzz PRIVATE -O0)
tally_warnings(tally-fuzz)

# libFuzzer's counters go into the objects that the other tests use, so no parser is compiled twice.
if(TALLY_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  target_link_options(tally-fuzz PRIVATE -fsanitize=fuzzer)
  foreach(target tally_tool tally_trace_reader scheme_front_end)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  foreach(source api/options.cpp api/options_table.cpp api/options_values.cpp base/cgroup.cpp)
    set_property(SOURCE "${PROJECT_SOURCE_DIR}/runtime/${source}" TARGET_DIRECTORY tally_objects
      APPEND PROPERTY COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
  endforeach()
endif()
