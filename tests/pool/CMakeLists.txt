find_package(mimalloc REQUIRED)
tally_add_test(pool_test SOURCES counts_test.cpp limits_test.cpp threads_test.cpp)
target_compile_definitions(pool_test PRIVATE MIMALLOC_SONAME="$<TARGET_SONAME_FILE_NAME:mimalloc>")

if(TALLY_SANITIZE)
  set(sanitize -fsanitize=${TALLY_SANITIZE})
endif()
tally_add_command_test(guide.blocks.cpp "${PROJECT_SOURCE_DIR}/tests/guide/sample_test.sh"
  "${PROJECT_SOURCE_DIR}/docs/manual.md" blocks.cpp "${PROJECT_SOURCE_DIR}/include"
  "${CMAKE_CXX_COMPILER}" $<TARGET_FILE:tally_static> ${sanitize})
