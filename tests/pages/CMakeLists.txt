# For LD_PRELOAD. The sanitizers have their own `mmap`.
if(TALLY_SANITIZE)
  return()
endif()

foreach(bytes 16384 65536)
  add_library(pages_${bytes} MODULE large_pages.c)
  target_compile_definitions(pages_${bytes} PRIVATE PAGE_BYTES=${bytes})
  tally_warnings(pages_${bytes})
endforeach()
