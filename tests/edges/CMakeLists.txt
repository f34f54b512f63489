tally_add_test(edges_test SOURCES arguments_test.cpp broken_heaps_test.cpp moments_test.cpp unwind_rule_test.cpp)
