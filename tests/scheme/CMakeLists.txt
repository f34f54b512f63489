tally_add_test(scheme_test SOURCES run_scheme.cpp errors_test.cpp limits_test.cpp programs_test.cpp)
add_dependencies(scheme_test tally-scheme)
target_compile_definitions(scheme_test PRIVATE
  SCHEME_PROGRAM="$<TARGET_FILE:tally-scheme>" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
