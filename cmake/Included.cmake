# For a project that includes this one. Its build type and flags reach the library, but for those that would break it.

# The library catches `std::bad_alloc`, and its JSON writer tests for NaN. Another project's warnings are not for its code.
target_compile_options(tally_objects PRIVATE -fexceptions -fno-fast-math "$<$<NOT:$<BOOL:${TALLY_WERROR}>>:-w>")

# As when installed, the headers are system headers. Only a library that is linked is built.
set_target_properties(tally_static tally_shared PROPERTIES
  INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/include")
set_target_properties(tally_objects tally_static tally_shared PROPERTIES EXCLUDE_FROM_ALL ON)
