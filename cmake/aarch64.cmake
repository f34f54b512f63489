# The toolchain of scripts/check-aarch64, which puts the compiler and Debian's arm64 libraries in the build folder.
cmake_path(SET folder NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../build/aarch64")
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER "${folder}/gcc/bin/aarch64-conda-linux-gnu-gcc")
set(CMAKE_CXX_COMPILER "${folder}/gcc/bin/aarch64-conda-linux-gnu-g++")
set(CMAKE_SYSROOT "${folder}/arm64")
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)
set(TALLY_LEAST_GNU 15)  # The newest cross compiler to be had.

# That compiler does not look in Debian's folders for an architecture.
set(CMAKE_C_FLAGS_INIT "-isystem ${CMAKE_SYSROOT}/usr/include/aarch64-linux-gnu -B ${CMAKE_SYSROOT}/usr/lib/aarch64-linux-gnu")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT}")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,${CMAKE_SYSROOT}/lib/aarch64-linux-gnu")
