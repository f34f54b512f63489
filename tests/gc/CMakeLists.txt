tally_add_test(gc_test SOURCES barrier_test.cpp events_test.cpp limits_test.cpp threads_test.cpp verify_test.cpp)
tally_add_test(fuzz_test SOURCES fuzz_test.cpp fuzz/actor.cpp fuzz/model.cpp fuzz/shapes.cpp fuzz/world.cpp)
