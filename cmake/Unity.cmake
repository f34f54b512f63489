# The C++ files of each folder are compiled, and linted, as one translation unit. Most of the time goes to the standard
# headers otherwise. So names in unnamed namespaces must differ within a folder.

# Applies that to every target that FOLDER and those below it have defined.
function(tally_unify folder)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}" NORMALIZE)
      cmake_path(GET source PARENT_PATH group)
      cmake_path(GET group FILENAME group)
      string(MAKE_C_IDENTIFIER "${group}" group)
      # Clang's analyzer looks into included source files only from a file with this word in its name.
      set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP UnifiedSource_${group})
    endforeach()
  endforeach()

  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    tally_unify("${child}")
  endforeach()
endfunction()

cmake_language(DEFER CALL tally_unify "${PROJECT_SOURCE_DIR}")
