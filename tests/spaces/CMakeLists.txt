tally_add_test(spaces_test SOURCES bump_test.cpp code_test.cpp external_test.cpp heap_on.cpp)
