#include "base/check.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace tally {

void die(const char* format, ...) noexcept {
  va_list arguments;
  va_start(arguments, format);
  std::fputs("tally: ", stderr);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
  va_end(arguments);
  std::abort();
}

}  // namespace tally
