tally_add_test(cpp_test SOURCES cpp_api_test.cpp)
