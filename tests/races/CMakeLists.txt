tally_add_test(races_test SOURCES fork_test.cpp races_test.cpp yields.cpp LIBRARIES soak_workers)
