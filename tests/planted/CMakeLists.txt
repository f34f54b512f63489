tally_add_command_test(PlantedFaults.StillApply "${PROJECT_SOURCE_DIR}/scripts/plant-faults" --check)

# In the tree of scripts/plant-faults, a plant costs the compilation of one file, and the warnings it causes are muted.
option(TALLY_PLANTING "Build for scripts/plant-faults" OFF)
if(TALLY_PLANTING)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS plants.txt)
  file(STRINGS plants.txt files REGEX "^file ")
  list(TRANSFORM files REPLACE "^file +" "${PROJECT_SOURCE_DIR}/")
  set_property(SOURCE ${files} TARGET_DIRECTORY tally_objects PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_options(tally_objects PRIVATE -O1 -w -fno-omit-frame-pointer)  # -O1 makes no tail calls.
endif()
