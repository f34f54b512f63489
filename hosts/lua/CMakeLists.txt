find_path(TALLY_LUA_INCLUDE_DIR lua.h PATH_SUFFIXES lua5.4 REQUIRED)
find_library(TALLY_LUA_LIBRARY liblua5.4.a REQUIRED)  # The shared library is a tenth slower.
find_library(TALLY_READLINE_LIBRARY readline REQUIRED)

# The glue. Its user links the Lua of their choice.
add_library(tally_lua STATIC
  glue/allocator.c glue/graph_module.c glue/module.c glue/state.c glue/trace_module.c glue/trace_stacks.c)
add_library(Tally::lua ALIAS tally_lua)
set_target_properties(tally_lua PROPERTIES EXPORT_NAME lua POSITION_INDEPENDENT_CODE ON)
target_include_directories(tally_lua PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_include_directories(tally_lua SYSTEM PUBLIC "$<BUILD_INTERFACE:${TALLY_LUA_INCLUDE_DIR}>")
target_link_libraries(tally_lua PUBLIC tally_library)
# The default model for position-independent code makes every allocation save registers for a call.
target_compile_options(tally_lua PRIVATE -ftls-model=initial-exec)
target_compile_definitions(tally_lua PRIVATE _GNU_SOURCE)
tally_warnings(tally_lua)
install(TARGETS tally_lua EXPORT TallyTargets)
install(DIRECTORY include/tally TYPE INCLUDE)

add_executable(tally-lua
  driver/calls.cpp driver/command_line.cpp driver/ending.cpp driver/main.cpp driver/prompt.cpp driver/session.cpp)
# C modules find Lua's API in the program, so all of it is linked and exported.
target_link_libraries(tally-lua PRIVATE
  tally_lua -Wl,--whole-archive "${TALLY_LUA_LIBRARY}" -Wl,--no-whole-archive "${TALLY_READLINE_LIBRARY}")
set_target_properties(tally-lua PROPERTIES ENABLE_EXPORTS ON)
tally_warnings(tally-lua)
tally_install_program(tally-lua)
