tally_add_test(base_test SOURCES bits_test.cpp linked_list_test.cpp)
