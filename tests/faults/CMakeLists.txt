add_library(refusals OBJECT refusals.cpp)
target_include_directories(refusals PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_compile_options(refusals PRIVATE -fno-sanitize=all -fno-builtin)
tally_warnings(refusals)

tally_add_test(faults_test SOURCES dump_test.cpp heap_test.cpp reports_test.cpp snapshot_test.cpp sweep.cpp
  tracing_test.cpp vm.cpp LIBRARIES refusals trace_recording ${CMAKE_DL_LIBS})
target_compile_options(faults_test PRIVATE -Wno-missing-field-initializers)
# Libraries that are loaded later must find the program's functions too.
set_target_properties(faults_test PROPERTIES ENABLE_EXPORTS ON)
