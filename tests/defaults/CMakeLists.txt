tally_add_test(defaults_test SOURCES defaults_test.cpp)
foreach(test lua_leaks files)
  tally_add_command_test(defaults.${test} "${CMAKE_CURRENT_SOURCE_DIR}/${test}_test.sh" "$<TARGET_FILE_DIR:tally>")
endforeach()
