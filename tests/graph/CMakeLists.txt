tally_add_test(graph_test SOURCES dump_test.cpp heap_test.cpp sizes_test.cpp LIBRARIES tally_tool)

set(programs "$<TARGET_FILE_DIR:tally>")
# scripts/check-exports gives its dumps to protoc.
add_executable(sharing_vm sharing_vm.c)
target_link_libraries(sharing_vm PRIVATE tally_static)
set_target_properties(sharing_vm PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" LINKER_LANGUAGE CXX)
tally_warnings(sharing_vm)
tally_add_command_test(graph.commands "${CMAKE_CURRENT_SOURCE_DIR}/commands_test.sh" ${programs} $<TARGET_FILE:sharing_vm>)
