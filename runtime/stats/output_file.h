#pragma once

#include <string>
#include <string_view>
#include <system_error>

namespace tally {

// A file or standard stream that Tally writes to from inside someone else's process.
class OutputFile {
 public:
  OutputFile() = default;
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Call once. In `pattern`, "%p" is the process id and "%%" a percent sign; an empty one means stderr.
  // What an earlier run left in the file is dropped, but not what another heap or a running process has put there.
  [[nodiscard]] std::error_code open(std::string_view pattern);

  [[nodiscard]] bool is_open() const noexcept { return descriptor_ >= 0; }
  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  // Appends `text` with one system call if it can, so that writers do not interleave. Raises no signal and leaves
  // errno alone.
  [[nodiscard]] std::error_code write(std::string_view text) const noexcept;

 private:
  std::string path_;
  int descriptor_ = -1;
  bool owned_ = false;
};

}  // namespace tally
