#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

namespace tally {

// A file or standard stream that Tally writes to from inside someone else's process.
class OutputFile {
 public:
  // What a write does to a regular file. Streams, pipes and devices are always appended to.
  enum class Mode : std::uint8_t {
    kAppend,
    kReplace,    // Atomically: a reader sees the old text or the new, also if the write fails.
    kExclusive,  // Appends to it once it has been emptied. Opening fails with EWOULDBLOCK while another has it so.
  };

  explicit OutputFile(Mode mode) noexcept : mode_(mode) {}
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Call once. In `pattern`, "%p" is the process id and "%%" a percent sign; an empty one means stderr.
  // What an earlier run left in the file is dropped, but not what another heap or a running process has put there.
  [[nodiscard]] std::error_code open(std::string_view pattern);

  // Later writes must not be tried.
  void close() noexcept;

  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0 || !replaced_path_.empty(); }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  // Appends `text` with one system call if it can, so that writers do not interleave. Raises no signal and leaves
  // errno alone. Replacing may throw bad_alloc.
  [[nodiscard]] std::error_code write(std::string_view text) const;

 private:
  [[nodiscard]] std::error_code append(std::string_view text) const noexcept;

  const Mode mode_;
  std::string path_;
  std::string replaced_path_;  // Absolute and with links followed, so that a `chdir` changes nothing.
  int descriptor_ = -1;
  bool owned_ = false;
  mutable bool is_mid_line_ = false;
};

}  // namespace tally
