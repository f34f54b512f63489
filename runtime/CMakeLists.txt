find_package(Threads REQUIRED)
find_package(fmt REQUIRED)  # It runs and compiles faster than libstdc++'s std::format.
find_package(mimalloc REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_path(TALLY_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(TALLY_ZSTD_INCLUDE_DIR zstd.h REQUIRED)

# What it takes to compile against the internal headers. It is all header-only, so users link nothing extra.
add_library(tally_internals INTERFACE)
target_include_directories(tally_internals INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(tally_internals SYSTEM INTERFACE "${TALLY_PROTOZERO_INCLUDE_DIR}" "${TALLY_ZSTD_INCLUDE_DIR}")
target_link_libraries(tally_internals INTERFACE fmt::fmt-header-only nlohmann_json::nlohmann_json tsl::robin_map)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(tally_internals INTERFACE -mpopcnt)
endif()

# Compiled once, for both libraries.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(tally_objects OBJECT ${sources})
target_link_libraries(tally_objects PRIVATE tally_internals)
target_compile_options(tally_objects PRIVATE -fno-semantic-interposition)
set_target_properties(tally_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
tally_warnings(tally_objects)
# mimalloc is loaded on first use, not linked: see base/mimalloc.h.
target_compile_definitions(tally_objects PRIVATE TALLY_MIMALLOC_SONAME="$<TARGET_SONAME_FILE_NAME:mimalloc>")

add_library(tally_static STATIC $<TARGET_OBJECTS:tally_objects>)
add_library(tally_shared SHARED $<TARGET_OBJECTS:tally_objects>)
foreach(library tally_static tally_shared)
  add_library(Tally::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tally)
  target_include_directories(${library} INTERFACE
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  target_link_libraries(${library} PRIVATE Threads::Threads)
endforeach()

# A project that enables only C links with the C driver, which leaves out the C++ runtime.
target_link_libraries(tally_static INTERFACE "$<$<LINK_LANGUAGE:C>:stdc++>" "$<$<LINK_LANGUAGE:C>:m>")

# Until 1.0, each minor version may change the ABI.
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
set_target_properties(tally_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINK_DEPENDS "${exports}")
target_link_options(tally_shared PRIVATE "LINKER:--version-script=${exports}")
# Threads run code of the library when they exit, so it must outlast any `dlclose`. So must a plug-in that has it inside.
target_link_options(tally_shared PRIVATE "LINKER:-z,nodelete")
target_link_options(tally_static INTERFACE "LINKER:-z,nodelete")

# Tally::tally is the static library, or the shared one under BUILD_SHARED_LIBS.
add_library(tally_library INTERFACE)
add_library(Tally::tally ALIAS tally_library)
set_target_properties(tally_library PROPERTIES EXPORT_NAME tally)
if(BUILD_SHARED_LIBS)
  target_link_libraries(tally_library INTERFACE tally_shared)
else()
  target_link_libraries(tally_library INTERFACE tally_static)
endif()
