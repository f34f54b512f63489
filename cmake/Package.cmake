# `cpack` makes one Debian package of all that is installed.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME tally)
set(CPACK_PACKAGE_CONTACT "Tally" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION
  "A moving generational collector with exact statistics and an allocation tracer.\n"
  "This package has the libraries and their headers, the manual, and the programs\n"
  "tally, tally-scheme and tally-lua.")
list(JOIN CPACK_PACKAGE_DESCRIPTION "" CPACK_PACKAGE_DESCRIPTION)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS g++)  # For libstdc++.so, which libtally.a needs in a C program too.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS liblua5.4-dev)

# dpkg-shlibdeps misses what is loaded with `dlopen`: mimalloc, and zstd, which it finds through the tally command.
# mimalloc's package is named for its soname, so dpkg is asked when `cpack` runs.
set(CPACK_PROJECT_CONFIG_FILE "${PROJECT_BINARY_DIR}/PackageDepends.cmake")
find_package(mimalloc REQUIRED)
file(GENERATE OUTPUT "${CPACK_PROJECT_CONFIG_FILE}" CONTENT [[
execute_process(COMMAND dpkg-query --search "$<TARGET_FILE:mimalloc>" OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE ": .*" "" owner "${owner}")
execute_process(COMMAND dpkg-query --show "--showformat=\${Package} (>= \${source:Upstream-Version})" "${owner}"
                OUTPUT_VARIABLE CPACK_DEBIAN_PACKAGE_DEPENDS COMMAND_ERROR_IS_FATAL ANY)
]])

# The package's folders are readable by all, whatever the umask that it was made under.
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_BINARY_DIR}/PackageModes.cmake")
file(WRITE "${CPACK_PRE_BUILD_SCRIPTS}" [[
execute_process(COMMAND chmod -R u=rwX,go=rX "${CPACK_TEMPORARY_DIRECTORY}" COMMAND_ERROR_IS_FATAL ANY)
]])

include(CPack)
