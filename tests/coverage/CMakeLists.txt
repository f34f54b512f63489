# For scripts/coverage, with clang. Only runtime/ is instrumented. Its counters live in a mapped file, so that they
# survive `_exit`, `abort` and SIGKILL; and they are atomic, since clang works out some branches by subtraction.
option(TALLY_COVERAGE "Count the branches taken in runtime/" OFF)
if(TALLY_COVERAGE)
  target_compile_options(tally_objects PRIVATE
    -fprofile-instr-generate -fcoverage-mapping -fprofile-update=atomic "SHELL:-mllvm -runtime-counter-relocation")
  target_compile_options(tally_objects PRIVATE -fno-omit-frame-pointer)  # Counters cost the API's tail calls.
  foreach(library tally_static tally_shared)
    target_link_options(${library} PUBLIC -fprofile-instr-generate)
  endforeach()
endif()
