# A sanitized library needs its sanitizer's runtime, so it is not what a user would install.
if(NOT TALLY_SANITIZE)
  tally_add_command_test(install.users_build_against_it "${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh"
    "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}" "${CMAKE_INSTALL_LIBDIR}")
  tally_add_command_test(install.the_debian_package_works "${CMAKE_CURRENT_SOURCE_DIR}/deb_test.sh"
    "${PROJECT_BINARY_DIR}" "${PROJECT_VERSION}")
  tally_add_command_test(install.fetch_content_gives_the_library_alone "${CMAKE_CURRENT_SOURCE_DIR}/fetch_test.sh"
    "${PROJECT_SOURCE_DIR}")
endif()

# Never built here. It gives clang-tidy the file's flags.
add_library(install_consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(install_consumer PRIVATE tally_static)
tally_warnings(install_consumer)
