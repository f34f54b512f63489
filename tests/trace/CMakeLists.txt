add_library(trace_recording STATIC recording.cpp)
target_include_directories(trace_recording PUBLIC "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(trace_recording PUBLIC tally_trace_reader tally_static)
target_compile_options(trace_recording PRIVATE ${TALLY_TEST_OPTIMISATION} -Wno-missing-field-initializers)
tally_warnings(trace_recording)

tally_add_test(trace_test
  SOURCES blocks_test.cpp format_test.cpp later_heaps_test.cpp pipeline_test.cpp sampling_test.cpp stacks_test.cpp
  LIBRARIES trace_recording ${CMAKE_DL_LIBS})
# The tests count frames, so helpers must be inlined.
target_compile_options(trace_test PRIVATE -O1 -fno-omit-frame-pointer -Wno-missing-field-initializers)

# Two libraries of one size whose frames differ, so that each is loaded where the other was. They keep no frame pointer.
foreach(words 5 9)
  add_library(trace_plugin_${words} MODULE plugin.c)
  target_compile_definitions(trace_plugin_${words} PRIVATE FRAME_WORDS=${words})
  target_compile_options(trace_plugin_${words} PRIVATE -O2 -fomit-frame-pointer -fno-sanitize=all)
  target_compile_definitions(trace_test PRIVATE PLUGIN_${words}="$<TARGET_FILE:trace_plugin_${words}>")
  add_dependencies(trace_test trace_plugin_${words})
endforeach()

target_sources(trace_test PRIVATE hosts_test.cpp)
if(NOT CMAKE_CROSSCOMPILING)  # An emulated test cannot start them.
  add_dependencies(trace_test tally-lua tally-scheme)
endif()
target_compile_definitions(trace_test PRIVATE
  LUA_PROGRAM="$<TARGET_FILE:tally-lua>" SCHEME_PROGRAM="$<TARGET_FILE:tally-scheme>"
  TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
