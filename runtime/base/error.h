#pragma once

#include <tally/base.h>

#include <cstring>
#include <exception>
#include <new>
#include <type_traits>
#include <utility>

namespace tally {

// Sets the message that `tally_last_error` gives this thread, and returns `status`. Allocates nothing.
// Control codes and invalid UTF-8 are escaped, so arguments may be users' text.
[[gnu::format(printf, 2, 3)]] tally_status fail(tally_status status, const char* printf_format, ...) noexcept;

// Runs `action`, which returns a status or nothing, and keeps the standard library's exceptions out of the C API.
template <class Action>
tally_status guarded(Action&& action) noexcept {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Action>>) {
      std::forward<Action>(action)();
      return TALLY_OK;
    } else {
      return std::forward<Action>(action)();
    }
  } catch (const std::bad_alloc&) {
    return fail(TALLY_ERROR_OUT_OF_MEMORY, "out of memory: the system allocator refused");
  } catch (const std::exception& error) {  // Such as a thread or lock that the OS would not give.
    return fail(TALLY_ERROR_OUT_OF_MEMORY, "out of resources: %s", error.what());
  }
}

// A copy of what `make_text` gives, for the caller to `free`. Null, with the last error set, on failure.
char* malloced(const auto& make_text) noexcept {
  char* text = nullptr;
  guarded([&] {
    text = strdup(make_text().c_str());
    if (text == nullptr) throw std::bad_alloc();
  });
  return text;
}

inline tally_status fail_no_record(const char* what) noexcept {
  return fail(TALLY_ERROR_OUT_OF_MEMORY, "out of memory: no room for another %s", what);
}

inline tally_status fail_for_want_of_a_timer() noexcept {
  return fail(TALLY_ERROR_OUT_OF_MEMORY, "out of resources: the timer thread could not be started");
}

}  // namespace tally
