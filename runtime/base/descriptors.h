// File descriptors, used from inside someone else's process. Nothing here allocates.
#pragma once

#include <cerrno>
#include <csignal>
#include <string_view>
#include <system_error>

namespace tally {

[[nodiscard]] inline std::error_code last_os_error() noexcept { return {errno, std::generic_category()}; }

// As `open`, but a program that the host runs does not inherit it, and it never has the number of a standard stream.
[[nodiscard]] int open_descriptor(const char* path, int flags) noexcept;

// Leaves in `text` what did not go out. Raises no signal and leaves errno alone.
[[nodiscard]] std::error_code write_all(int descriptor, std::string_view& text) noexcept;

// A write to a closed pipe, or past `ulimit -f`, sends the thread a signal that would end the process. This holds those
// back for a scope without touching the host's handlers, and restores errno.
class WriteSignalsMuted {
 public:
  WriteSignalsMuted() noexcept;
  WriteSignalsMuted(const WriteSignalsMuted&) = delete;
  WriteSignalsMuted& operator=(const WriteSignalsMuted&) = delete;
  ~WriteSignalsMuted();

  // After a write has failed.
  void discard() const noexcept;

 private:
  int host_errno_ = errno;
  sigset_t muted_{}, host_mask_{};
};

}  // namespace tally
