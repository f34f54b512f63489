#include "base/check.h"

#include <unistd.h>

#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>

#include "base/descriptors.h"
#include "base/escape.h"

namespace tally {
namespace {

// Not through `stderr`, whose lock a stopped thread may hold.
template <std::size_t kMostBytes>
[[gnu::format(printf, 1, 0)]] void print_line(const char* format, std::va_list arguments) noexcept {
  constexpr std::string_view kPrefix = "tally: ";
  std::array<char, kMostBytes> raw{};
  std::vsnprintf(raw.data(), raw.size(), format, arguments);
  std::array<char, 2 * kMostBytes> line{};
  std::size_t length = kPrefix.copy(line.data(), kPrefix.size());
  length += escape_into(std::span(line).subspan(length), raw.data()).size();
  line[length++] = '\n';
  std::string_view text(line.data(), length);
  static_cast<void>(write_all(STDERR_FILENO, text));  // There is nowhere else to turn.
}

}  // namespace

void warn(const char* format, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, format);
  print_line<1024>(format, arguments);  // The stack may be a fiber's.
  va_end(arguments);
}

void die(const char* format, ...) noexcept {
  std::va_list arguments;
  va_start(arguments, format);
  print_line<4096>(format, arguments);
  va_end(arguments);
  std::abort();
}

}  // namespace tally
