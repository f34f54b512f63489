tally_add_test(api_test SOURCES alloc_test.cpp heap_test.cpp options_test.cpp roots_test.cpp)

# A whole VM in C, under each way of collecting.
add_executable(nan_vm nan_vm.c)
target_link_libraries(nan_vm PRIVATE tally_static)
set_target_properties(nan_vm PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" LINKER_LANGUAGE CXX)
tally_warnings(nan_vm)
tally_add_command_test(NanVm.Plain nan_vm)
tally_add_command_test(NanVm.InPlace nan_vm --gc-nursery=in-place --gc-verify)
tally_add_command_test(NanVm.Copying nan_vm --gc-nursery=copying --gc-verify)
tally_add_command_test(NanVm.Stressed nan_vm --gc-stress=1 --gc-verify short)
