# The `tally` command. Includes point down this list: main.cpp, commands, graph, retained, views, export, analysis, input,
# model, io, trace_reader, memory.

find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(ZLIB REQUIRED)
find_library(TALLY_DW_LIBRARY dw REQUIRED)
find_library(TALLY_ZSTD_LIBRARY zstd REQUIRED)

tally_add_subdirectories(*)

file(GLOB sources CONFIGURE_DEPENDS io/*.cpp model/*.cpp input/*.cpp analysis/*.cpp export/*.cpp graph/*.cpp
  retained/*.cpp views/*.cpp commands/*.cpp)
add_library(tally_tool STATIC ${sources})
target_include_directories(tally_tool PUBLIC . "${PROJECT_SOURCE_DIR}/runtime")
target_link_libraries(tally_tool
  PUBLIC tally_static tally_trace_reader fmt::fmt tsl::robin_map
  PRIVATE tally_html_page nlohmann_json::nlohmann_json ZLIB::ZLIB "${TALLY_DW_LIBRARY}" "${TALLY_ZSTD_LIBRARY}")
target_include_directories(tally_tool SYSTEM PRIVATE "${TALLY_PROTOZERO_INCLUDE_DIR}")
tally_warnings(tally_tool)
# Designated initializers leave the other members at their defaults on purpose.
target_compile_options(tally_tool PUBLIC -Wno-missing-field-initializers)
target_compile_options(tally_tool PRIVATE $<$<CONFIG:Release>:-O2>)  # As fast here as -O3, and quicker to build.

add_executable(tally main.cpp)
target_link_libraries(tally PRIVATE tally_tool CLI11::CLI11)
# Optimising CLI11 fully takes long, and gains nothing. But the linker keeps this file's copies of the standard library's
# inline functions for the whole program, so at -O0 every use of a string would be slow.
target_compile_options(tally PRIVATE $<IF:$<CONFIG:Release>,-O1,-O0>)
tally_warnings(tally)
tally_install_program(tally)
