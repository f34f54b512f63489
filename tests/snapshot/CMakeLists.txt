tally_add_test(snapshot_test SOURCES dominators_test.cpp flag_test.cpp reader_test.cpp support.cpp writer_test.cpp
  LIBRARIES tally_tool)

set(programs "$<TARGET_FILE_DIR:tally>")
tally_add_command_test(snapshot.command "${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh" ${programs} "${PROJECT_SOURCE_DIR}")
tally_add_command_test(snapshot.walkthrough "${PROJECT_SOURCE_DIR}/tests/tool/walkthrough_test.sh" ${programs}
  "${PROJECT_SOURCE_DIR}/docs/snapshots.md" "${PROJECT_SOURCE_DIR}/examples/scheme/forgotten-cache.scm")
