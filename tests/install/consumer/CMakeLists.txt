# A user's project, in the LANGUAGES that it is given. It fetches Tally from TALLY_URL, or else finds it installed.
cmake_minimum_required(VERSION 4.4)
project(Consumer LANGUAGES ${LANGUAGES})
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # Its flags would hide any that Tally added.

if(TALLY_URL)
  # Usual in a VM, and wrong for the library.
  add_compile_options(-ffast-math -Wpedantic -Wconversion -Werror $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>
                      $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
  set(CMAKE_CXX_STANDARD 17)

  include(FetchContent)
  include(settings.cmake)
  FetchContent_Declare(tally GIT_REPOSITORY "${TALLY_URL}" GIT_TAG main)
  write_settings(before.txt)
  FetchContent_MakeAvailable(tally)
  write_settings(after.txt)
else()
  find_package(Tally 0.1 REQUIRED)
endif()

set(main_C main.c)
set(main_CXX main.cpp)
foreach(language IN LISTS LANGUAGES)
  # Compiled once, for all three.
  add_library(${language}_main OBJECT ${main_${language}})
  target_link_libraries(${language}_main PRIVATE Tally::tally)
  set_target_properties(${language}_main PROPERTIES CXX_STANDARD 20)
  foreach(library tally tally_static tally_shared)
    add_executable(${language}_with_${library} $<TARGET_OBJECTS:${language}_main>)
    target_link_libraries(${language}_with_${library} PRIVATE Tally::${library})
  endforeach()
endforeach()

if(LANGUAGES STREQUAL "C")
  add_library(plugin MODULE main.c)
  target_link_libraries(plugin PRIVATE Tally::tally_static)

  if(NOT TALLY_URL)
    find_package(Lua 5.4 REQUIRED)
    add_executable(embeds_lua embeds_lua.c)
    target_link_libraries(embeds_lua PRIVATE Tally::lua ${LUA_LIBRARIES})
  endif()
endif()
