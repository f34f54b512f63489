# The headers, the libraries, the manual, the CMake package and tally.pc. Each program installs itself.

include(CMakePackageConfigHelpers)

# A program has the C++ runtime inside, so that it starts sooner, and runs where the system's is older than GCC 16's.
function(tally_install_program target)
  if(NOT TALLY_SANITIZE AND NOT BUILD_SHARED_LIBS)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a
      $<$<CONFIG:Release>:LINKER:--strip-debug>)  # That of libstdc++.a may be many times the program.
  endif()
  install(TARGETS ${target})
endfunction()

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Tally")

install(DIRECTORY include/tally TYPE INCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
install(TARGETS tally_library tally_static tally_shared EXPORT TallyTargets)
install(EXPORT TallyTargets NAMESPACE Tally:: DESTINATION "${package_dir}")
write_basic_package_version_file(TallyConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/TallyConfig.cmake "${PROJECT_BINARY_DIR}/TallyConfigVersion.cmake" DESTINATION "${package_dir}")

# A program that links the shared library finds it under any prefix.
if(BUILD_SHARED_LIBS)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY "${CMAKE_INSTALL_FULL_BINDIR}"
             OUTPUT_VARIABLE libdir_from_bindir)
  list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN/${libdir_from_bindir}")
endif()

# Paths in tally.pc are relative to the file, so they hold under `cmake --install --prefix`.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY "${CMAKE_INSTALL_FULL_LIBDIR}"
           OUTPUT_VARIABLE includedir_from_libdir)
configure_file(cmake/tally.pc.in tally.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/tally.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
