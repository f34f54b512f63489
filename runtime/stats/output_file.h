#pragma once

#include <tally/base.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace tally {

// A file or standard stream that Tally writes to from inside someone else's process, and the words for its failures.
class OutputFile {
 public:
  // What a write does to a regular file. Streams, pipes and devices are always appended to.
  enum class Mode : std::uint8_t {
    kAppend,     // What an earlier run left is dropped, but not what another heap or a running process has put there.
    kReplace,    // Atomically: a reader sees the old text or the new, also if the write fails.
    kExclusive,  // Appends to it once it has been emptied. One writer has it at a time.
  };

  // `noun` is for messages: "trace".
  OutputFile(Mode mode, const char* noun) noexcept : mode_(mode), noun_(noun) {}
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() { close(); }

  // Call once. In `pattern`, "%p" is the process id and "%%" a percent sign; an empty one means stderr. Sets the last
  // error. Throws bad_alloc.
  //
  // Give `flag` if one named the file. Every heap of the process, and every program that inherits TALLY_OPTIONS, has
  // the same flags and must still run. So if another has an exclusive file now, this warns, succeeds and stays closed;
  // and what an earlier heap wrote there is kept beside it.
  [[nodiscard]] tally_status open(std::string_view pattern, const char* flag = nullptr);
  // Later writes must not be tried.
  void close() noexcept;
  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0 || !replaced_path_.empty(); }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  // Appends `text` with one system call if it can, so that writers do not interleave. Raises no signal. Only replacing
  // changes errno, and may throw bad_alloc.
  [[nodiscard]] std::error_code write(std::string_view text);

  // The rest allocates nothing, and any thread may call it.

  // "--mem-trace: cannot write the trace PATH: CAUSE".
  using Problem = std::array<char, 640>;
  [[nodiscard]] Problem problem(const char* cause) const noexcept;
  // Sets the last error to that, if there is an error.
  [[nodiscard]] tally_status status_of(std::error_code error) const noexcept;
  // For output that no caller waits for. Stderr hears of the first error.
  void warn_once(std::error_code error) noexcept;

 private:
  [[nodiscard]] std::error_code open_path();
  [[nodiscard]] std::error_code append(std::string_view text) noexcept;

  const Mode mode_;
  const char* const noun_;
  const char* flag_ = nullptr;
  std::string path_;
  std::string replaced_path_;  // Absolute and with links followed, so that a `chdir` changes nothing.
  int descriptor_ = -1;
  bool owned_ = false;
  bool is_mid_line_ = false;
  std::atomic<bool> has_warned_ = false;
};

// As a message gives it. Allocates nothing.
[[nodiscard]] const char* cause_of(std::error_code error) noexcept;

}  // namespace tally
