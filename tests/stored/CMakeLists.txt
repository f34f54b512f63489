tally_add_command_test(StoredData.Version1OpensWhole "${CMAKE_CURRENT_SOURCE_DIR}/stored_test.sh"
  "$<TARGET_FILE_DIR:tally>" "${CMAKE_CURRENT_SOURCE_DIR}/version-1")
