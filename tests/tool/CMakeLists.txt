find_package(nlohmann_json REQUIRED)

tally_add_test(tool_test SOURCES bad_input_test.cpp blocks_test.cpp column_test.cpp oracle_test.cpp report_test.cpp
  support.cpp LIBRARIES tally_tool nlohmann_json::nlohmann_json)
target_compile_definitions(tool_test PRIVATE TALLY_COMMAND="$<TARGET_FILE:tally>")
add_dependencies(tool_test tally)
target_compile_options(tool_test PRIVATE -O0)  # The work is in the command that they run.

set(programs "$<TARGET_FILE_DIR:tally>")
tally_add_command_test(tool.hosts "${CMAKE_CURRENT_SOURCE_DIR}/hosts_test.sh" ${programs})
tally_add_command_test(tool.walkthrough "${CMAKE_CURRENT_SOURCE_DIR}/walkthrough_test.sh" ${programs}
  "${PROJECT_SOURCE_DIR}/docs/finding-a-leak.md" "${PROJECT_SOURCE_DIR}/examples/lua/server.lua")

if(TALLY_SANITIZE STREQUAL "thread")
  return()
elseif(TALLY_SANITIZE)
  set(sanitize -fsanitize=${TALLY_SANITIZE})
endif()
# The two compilers lay out their debug information differently.
foreach(compiler g++ clang++-22)
  tally_add_command_test(tool.planted.${compiler} "${CMAKE_CURRENT_SOURCE_DIR}/planted_test.sh" ${programs} ${compiler}
    "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CXX_COMPILER}" $<TARGET_FILE:tally_static> ${sanitize})
endforeach()
