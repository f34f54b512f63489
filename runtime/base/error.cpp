#include "base/error.h"

#include <array>
#include <cstdarg>
#include <cstdio>

#include "base/escape.h"

namespace tally {
namespace {

using Message = std::array<char, 1024>;  // The longest lists every flag.

thread_local Message last_message{};

}  // namespace

// NOLINTNEXTLINE(cert-dcl50-cpp): the compiler checks printf formats, and vsnprintf needs no memory.
tally_status fail(tally_status status, const char* printf_format, ...) noexcept {
  Message message{};  // An argument may be the last message itself.
  std::va_list arguments;
  va_start(arguments, printf_format);
  static_cast<void>(std::vsnprintf(message.data(), message.size(), printf_format, arguments));
  va_end(arguments);
  escape_into(last_message, message.data());
  return status;
}

}  // namespace tally

const char* tally_last_error() { return tally::last_message.data(); }
