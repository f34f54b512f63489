tally_add_test(service_test SOURCES figures_test.cpp formats_test.cpp periodic_test.cpp thresholds_test.cpp)
target_compile_definitions(service_test PRIVATE
  METRICS_PAGE="${PROJECT_SOURCE_DIR}/docs/metrics.md" CURRENT_TABLE="${CMAKE_CURRENT_BINARY_DIR}/metrics-table.md")

# scripts/check-metrics gives its output to promtool.
add_executable(awkward_vm awkward_vm.c)
target_link_libraries(awkward_vm PRIVATE tally_static)
set_target_properties(awkward_vm PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" LINKER_LANGUAGE CXX)
tally_warnings(awkward_vm)
tally_add_command_test(Service.WorksFromC awkward_vm)
