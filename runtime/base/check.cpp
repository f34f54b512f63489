#include "base/check.h"

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "base/escape.h"

namespace tally {

void die(const char* format, ...) noexcept {
  std::array<char, 4096> raw{};
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(raw.data(), raw.size(), format, arguments);
  va_end(arguments);
  std::array<char, raw.size() * 2> message{};
  escape_into(message, raw.data());
  std::fputs("tally: ", stderr);
  std::fputs(message.data(), stderr);
  std::fputc('\n', stderr);
  std::abort();
}

}  // namespace tally
