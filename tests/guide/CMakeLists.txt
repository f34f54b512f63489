# A test for each embedding example, and for each C or C++ block of the docs that has a file name after its language.
if(TALLY_SANITIZE)
  set(sanitize -fsanitize=${TALLY_SANITIZE})
endif()

add_library(read_environment OBJECT read_environment.c)
target_link_libraries(read_environment PRIVATE tally_static)
tally_warnings(read_environment)

function(add_sample_test file sample)
  tally_add_command_test(guide.${sample} "${CMAKE_CURRENT_SOURCE_DIR}/sample_test.sh"
    "${file}" ${sample} "${PROJECT_SOURCE_DIR}/include"
    "${CMAKE_CXX_COMPILER}" $<TARGET_OBJECTS:read_environment> -Wl,--wrap=tally_impl_heap_create
    $<TARGET_FILE:tally_static> ${sanitize})
endfunction()

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  file(STRINGS "${page}" fences REGEX "^```(c|cpp) ")
  foreach(fence IN LISTS fences)
    if(NOT fence MATCHES " ([a-z_]+\\.(c|cpp))$")
      message(FATAL_ERROR "${page}: a sample's name is in lower case, and ends in .c or .cpp: ${fence}")
    endif()
    add_sample_test("${page}" ${CMAKE_MATCH_1})
  endforeach()
endforeach()

file(GLOB examples CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/embedding/*")
foreach(example IN LISTS examples)
  cmake_path(GET example FILENAME name)
  add_sample_test("${example}" ${name})
endforeach()

# Never built here. It gives clang-tidy the examples' flags. Each has a `main`, so they cannot share a unit.
add_library(embedding_examples OBJECT EXCLUDE_FROM_ALL ${examples})
target_link_libraries(embedding_examples PRIVATE tally_static)
set_source_files_properties(${examples} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

tally_add_command_test(guide.links "${CMAKE_CURRENT_SOURCE_DIR}/links_test.sh" "${PROJECT_SOURCE_DIR}")
