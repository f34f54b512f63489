tally_add_test(guest_test SOURCES fork_test.cpp limit_test.cpp out_of_memory_test.cpp prefault_test.cpp release_test.cpp threads_test.cpp)
add_dependencies(guest_test tally-scheme)
target_compile_definitions(guest_test PRIVATE SCHEME_PROGRAM="$<TARGET_FILE:tally-scheme>")

# A sanitizer's shadow memory does not fit.
if(NOT TALLY_SANITIZE)
  tally_add_command_test(DefaultLimit.AVmStartsAndRunsUnderUlimit bash -c "ulimit -v 262144 && exec \"$@\"" -
    $<TARGET_FILE:tally-scheme> "${PROJECT_SOURCE_DIR}/examples/scheme/word-index.scm")
endif()
