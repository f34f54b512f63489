# A sanitized library needs its sanitizer's runtime, so it is not what a user would install.
if(NOT TALLY_SANITIZE)
  tally_add_command_test(install.users_build_against_it "${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh"
    "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}")
  tally_add_command_test(install.add_subdirectory_gives_the_library_alone
    "${CMAKE_CURRENT_SOURCE_DIR}/subdirectory_test.sh" "${PROJECT_SOURCE_DIR}")
endif()
