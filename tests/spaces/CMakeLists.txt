tally_add_test(spaces_test SOURCES bump_test.cpp code_test.cpp external_test.cpp heap_on.cpp)
# UBSan would look for a signature in front of generated code.
target_compile_options(spaces_test PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
