# Each folder adds its tests with the functions of cmake/Testing.cmake.
tally_add_subdirectories(*)
