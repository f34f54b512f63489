tally_add_test(language_test SOURCES identity_test.cpp jit_test.cpp misuse_test.cpp stacks_test.cpp support.cpp
  weak_test.cpp)

if(NOT TALLY_SANITIZE STREQUAL "thread")
  add_executable(asan_vm asan_vm.c)
  target_compile_options(asan_vm PRIVATE -fsanitize=address)
  target_link_options(asan_vm PRIVATE -fsanitize=address)
  target_link_libraries(asan_vm PRIVATE tally_static)
  set_target_properties(asan_vm PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" LINKER_LANGUAGE CXX)
  tally_warnings(asan_vm)
  tally_add_command_test(Asan.LocalsSurviveAndStrayAccessesAreReported
    "${CMAKE_CURRENT_SOURCE_DIR}/asan_test.sh" $<TARGET_FILE:asan_vm>)
endif()
