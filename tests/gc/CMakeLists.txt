tally_add_test(gc_test SOURCES barrier_test.cpp corners_test.cpp events_test.cpp limits_test.cpp pretenuring_test.cpp
                               rows_test.cpp slide_test.cpp threads_test.cpp verify_test.cpp)
file(GLOB fuzzer_sources CONFIGURE_DEPENDS fuzz/*.cpp)
tally_add_test(fuzz_test SOURCES fuzz_test.cpp ${fuzzer_sources})
target_compile_options(fuzz_test PRIVATE -O1)  # It runs for longer than it takes to compile.
