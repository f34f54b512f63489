# The workers, which tests/races uses too.
add_library(soak_workers STATIC worker.cpp workshop.cpp)
target_include_directories(soak_workers PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(soak_workers PUBLIC tally_static PRIVATE tally_trace_reader)

add_executable(tally-soak levels.cpp main.cpp)
target_link_libraries(tally-soak PRIVATE soak_workers)

foreach(target soak_workers tally-soak)
  target_compile_options(${target} PRIVATE ${TALLY_TEST_OPTIMISATION})
  tally_warnings(${target})
endforeach()

if(TALLY_SANITIZE)
  tally_add_command_test(Soak.StaysFlatAndBalanced tally-soak --seconds=0 --chores=2 --threads=3)
else()
  tally_add_command_test(Soak.StaysFlatAndBalanced tally-soak --seconds=3 --chores=30)
  tally_add_command_test(Soak.NoticesEachKindOfLeak tally-soak --seconds=0 --chores=1 --threads=1 --leak)
  set_tests_properties(Soak.NoticesEachKindOfLeak PROPERTIES
    PASS_REGULAR_EXPRESSION "these rose: RSS, mappings, threads, descriptors")
endif()
