tally_add_test(scheme_test SOURCES run_scheme.cpp errors_test.cpp)
add_dependencies(scheme_test tally-scheme)
target_compile_definitions(scheme_test PRIVATE
  SCHEME_PROGRAM="$<TARGET_FILE:tally-scheme>" SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

# The VM has one thread, and ThreadSanitizer would need minutes and gigabytes to shadow these tests' data.
if(NOT TALLY_SANITIZE MATCHES thread)
  target_sources(scheme_test PRIVATE limits_test.cpp programs_test.cpp weak_test.cpp)
endif()
