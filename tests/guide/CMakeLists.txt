# A test for each C or C++ block of the guide, named by the word after the block's language.
set(page "${PROJECT_SOURCE_DIR}/docs/embedding.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}")

if(TALLY_SANITIZE)
  set(sanitize -fsanitize=${TALLY_SANITIZE})
endif()

file(STRINGS "${page}" fences REGEX "^```(c|cpp)( |$)")
foreach(fence IN LISTS fences)
  if(NOT fence MATCHES " ([a-z_]+\\.(c|cpp))$")
    message(FATAL_ERROR "${page}: a sample needs a file name after its language: ${fence}")
  endif()
  tally_add_command_test(guide.${CMAKE_MATCH_1} "${CMAKE_CURRENT_SOURCE_DIR}/sample_test.sh"
    "${page}" ${CMAKE_MATCH_1} "${PROJECT_SOURCE_DIR}/include"
    "${CMAKE_CXX_COMPILER}" $<TARGET_FILE:tally_static> ${sanitize})
endforeach()
