# readers/ has the tests that need outside programs; scripts/check-exports runs those.
tally_add_test(export_test SOURCES export_test.cpp LIBRARIES tally_tool)
tally_add_command_test(export.failures bash "${CMAKE_CURRENT_SOURCE_DIR}/failures_test.sh" $<TARGET_FILE:tally>)
