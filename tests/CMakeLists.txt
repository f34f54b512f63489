# Each folder adds its tests with the functions of cmake/Testing.cmake.

if(TALLY_SANITIZE STREQUAL "thread")
  # These start no threads of their own, or cannot be instrumented: `faults` replaces `malloc`.
  set(left_out base export faults guide lua mem policy snapshot stored)
endif()
tally_add_subdirectories(* EXCEPT ${left_out})
