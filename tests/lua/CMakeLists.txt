foreach(test same_as_stock luacheck flags)
  tally_add_command_test(lua.${test} "${CMAKE_CURRENT_SOURCE_DIR}/${test}_test.sh" $<TARGET_FILE:tally-lua>)
endforeach()
tally_add_command_test(lua.footprint_is_luas_own_count tally-lua "${CMAKE_CURRENT_SOURCE_DIR}/footprint_test.lua")
tally_add_command_test(lua.sizes_are_right_when_verified
  tally-lua --gc-verify "${CMAKE_CURRENT_SOURCE_DIR}/footprint_test.lua")
tally_add_command_test(lua.module tally-lua "${CMAKE_CURRENT_SOURCE_DIR}/module_test.lua")
tally_add_command_test(lua.limit_is_a_catchable_error
  tally-lua --mem-limit=4M "${CMAKE_CURRENT_SOURCE_DIR}/limit_test.lua")

# The install test builds this too, as a user would.
add_executable(embeds_lua ../install/consumer/embeds_lua.c)
target_link_libraries(embeds_lua PRIVATE Tally::lua "${TALLY_LUA_LIBRARY}" m)
set_target_properties(embeds_lua PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
tally_warnings(embeds_lua)
tally_add_command_test(lua.states_share_a_heap embeds_lua)
