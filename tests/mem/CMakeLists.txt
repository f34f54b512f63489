tally_add_test(mem_test SOURCES committed_test.cpp far_chunks_test.cpp holes_test.cpp pages_test.cpp)
