# Includes point down this list: commands, workloads, harness, rivals.

find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(mimalloc REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_library(TALLY_BOEHM_LIBRARY NAMES libgc.a gc REQUIRED)  # Static, as Tally is.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tally_bench_objects OBJECT ${sources})
target_include_directories(tally_bench_objects PRIVATE .)
target_link_libraries(tally_bench_objects PUBLIC
  tally_trace_reader "${TALLY_BOEHM_LIBRARY}" benchmark::benchmark CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
  Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(tally_bench_objects PRIVATE
  GC_THREADS GC_NO_THREAD_REDIRECTS MIMALLOC_SONAME="$<TARGET_SONAME_FILE_NAME:mimalloc>")
set_property(SOURCE harness/process.cpp PROPERTY COMPILE_DEFINITIONS TALLY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_property(SOURCE commands/allocate_deep.cpp PROPERTY COMPILE_OPTIONS -fno-omit-frame-pointer)
# Each workload is optimised on its own, so that adding one changes no other.
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.cpp)
set_property(SOURCE ${workloads} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
# An edit elsewhere must not shift a hot loop across a cache line.
target_compile_options(tally_bench_objects PRIVATE -falign-functions=64)
tally_warnings(tally_bench_objects)

add_executable(tally-bench-shared)
target_link_libraries(tally-bench-shared PRIVATE tally_bench_objects tally_shared)
add_executable(tally-bench)
target_link_libraries(tally-bench PRIVATE tally_bench_objects tally_static)
add_dependencies(tally-bench tally-bench-shared tally-lua tally-scheme)

if(BUILD_TESTING)
  tally_add_command_test(bench.rivals_agree tally-bench compare --scale 0.01 --runs 1)
  # Tuned Boehm is left out: stale words on the threads' stacks now and then keep more than its limit holds.
  tally_add_command_test(bench.rivals_agree_on_threads tally-bench compare --scale 0.01 --runs 1 --threads 3 --factor 4
    -r tally,tally-cpp,tally-shared,tally-conservative,boehm-stock,mimalloc,glibc)
  tally_add_command_test(bench.survey_draws_what_it_prints
    "${CMAKE_CURRENT_SOURCE_DIR}/survey_test.sh" $<TARGET_FILE:tally-bench>)
  tally_add_command_test(bench.means_are_those_of_the_rows
    "${CMAKE_CURRENT_SOURCE_DIR}/means_test.sh" $<TARGET_FILE:tally-bench>)
  tally_add_command_test(bench.only_a_good_measurement_changes_the_page "${CMAKE_CURRENT_SOURCE_DIR}/page_test.sh")
  tally_add_command_test(bench.declared_live_sizes_are_true tally-bench audit --scale 0.05)
  tally_add_command_test(bench.counting_books_balance tally-bench counting --scale 0.05 --runs 2)
  tally_add_command_test(bench.snapshots_run tally-bench snapshots --scale 0.05 --runs 2)
  tally_add_command_test(bench.dumps_run tally-bench dumps --scale 0.05 --runs 2)
  tally_add_command_test(bench.blocks_balance tally-bench blocks --scale 0.01 --runs 2)
  tally_add_command_test(bench.luas_agree tally-bench lua --scale 0.02 --runs 1)
  tally_add_command_test(bench.bump_books_balance tally-bench bump --scale 0.05 --runs 2)
  tally_add_command_test(bench.guests_keep_their_data tally-bench guest --scale 0.05 --runs 1)
  tally_add_command_test(bench.language_runs tally-bench language --scale 0.01 --runs 1)
  if(NOT TALLY_SANITIZE)  # heaptrack and a sanitizer would both replace `malloc`.
    tally_add_command_test(bench.traces_are_whole tally-bench tracing native lua --scale 0.01 --runs 1)
  endif()
  tally_add_command_test(bench.failures_are_reported
    "${CMAKE_CURRENT_SOURCE_DIR}/failures_test.sh" $<TARGET_FILE:tally-bench>)
endif()
