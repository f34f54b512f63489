# A user's project, in C alone.
cmake_minimum_required(VERSION 3.21)
project(Consumer LANGUAGES C)

if(TALLY_SOURCE_DIR)
  add_subdirectory("${TALLY_SOURCE_DIR}" tally)
else()
  find_package(Tally 0.1 REQUIRED)
endif()

foreach(library tally tally_static tally_shared)
  add_executable(with_${library} main.c)
  target_link_libraries(with_${library} PRIVATE Tally::${library})
endforeach()

if(NOT TALLY_SOURCE_DIR)
  find_package(Lua 5.4 REQUIRED)
  add_executable(embeds_lua embeds_lua.c)
  target_link_libraries(embeds_lua PRIVATE Tally::lua ${LUA_LIBRARIES})
endif()

add_library(plugin MODULE main.c)
target_link_libraries(plugin PRIVATE Tally::tally_static)
