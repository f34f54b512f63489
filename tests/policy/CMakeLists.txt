tally_add_test(policy_test SOURCES pacer_test.cpp)
