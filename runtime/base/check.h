#pragma once

namespace tally {

// Prints a line on stderr, from any thread at any time: it takes no lock, allocates nothing and raises no signal.
// Control codes and invalid UTF-8 are escaped, so arguments may be users' text.
[[gnu::format(printf, 1, 2), gnu::cold]] void warn(const char* format, ...) noexcept;

// The same, and aborts. Only for broken invariants: anything a user can cause is an error to return.
[[noreturn, gnu::format(printf, 1, 2), gnu::cold]] void die(const char* format, ...) noexcept;

// On in every build, so keep it off per-object paths.
inline void check(bool holds, const char* claim, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) noexcept {
  if (!holds) [[unlikely]]
    die("broken invariant: %s (%s:%d)", claim, file, line);
}

}  // namespace tally
