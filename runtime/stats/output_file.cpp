#include "stats/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/check.h"
#include "base/descriptors.h"
#include "base/error.h"
#include "base/os.h"
#include "stats/file_claims.h"

namespace tally {
namespace {

std::string expand(std::string_view pattern) {
  std::string path;
  while (!pattern.empty()) {
    const bool is_pid = pattern.starts_with("%p");
    path += is_pid ? std::to_string(getpid()) : std::string(1, pattern.front());
    pattern.remove_prefix(is_pid || pattern.starts_with("%%") ? 2 : 1);
  }
  return path;
}

// The draft's name is no other writer's, and has an ending that collectors of such files pass over.
std::error_code replace(const std::string& path, std::string_view text) {
  const std::string draft = path + '.' + std::to_string(gettid()) + '-' + std::to_string(monotonic_ns()) + ".tmp";
  const int descriptor = open_descriptor(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL);
  if (descriptor < 0) return last_os_error();
  std::error_code error = write_all(descriptor, text);
  if (close(descriptor) != 0 && !error) error = last_os_error();
  if (!error && std::rename(draft.c_str(), path.c_str()) != 0) error = last_os_error();
  if (error) unlink(draft.c_str());
  return error;
}

bool is_regular_or_absent(const std::string& path) noexcept {
  struct stat status{};
  return stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode);
}

// By any of its names, such as /dev/fd/2 or the file that the shell has redirected it to.
bool is_stream(int stream, const std::string& path) noexcept {
  struct stat named{};
  struct stat open{};
  return stat(path.c_str(), &named) == 0 && S_ISREG(named.st_mode) && fstat(stream, &open) == 0 &&
         named.st_dev == open.st_dev && named.st_ino == open.st_ino && (fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

}  // namespace

const char* cause_of(std::error_code error) noexcept {
  if (error == std::errc::operation_would_block) return "another heap is writing there (%p is the process id)";
  return error == std::errc::not_enough_memory ? "out of memory" : strerrordesc_np(error.value());
}

void OutputFile::close() noexcept {
  if (std::exchange(owned_, false)) ::close(descriptor_);
  descriptor_ = -1;
  replaced_path_.clear();
}

tally_status OutputFile::open(std::string_view pattern, const char* flag) {
  path_ = pattern.empty() ? "/dev/stderr" : expand(pattern);
  flag_ = flag;
  const std::error_code error = open_path();
  if (error) close();
  if (flag == nullptr || error != std::errc::operation_would_block) return status_of(error);
  warn("%s, so this one writes none", problem(cause_of(error)).data());
  return TALLY_OK;
}

std::error_code OutputFile::open_path() {
  // Opening a redirected stream anew would give it a second position, and the two writers would overwrite each other.
  if (path_ == "/dev/stdout" || is_stream(STDOUT_FILENO, path_)) descriptor_ = STDOUT_FILENO;
  if (path_ == "/dev/stderr" || is_stream(STDERR_FILENO, path_)) descriptor_ = STDERR_FILENO;
  if (is_open()) return {};

  if (mode_ == Mode::kReplace && is_regular_or_absent(path_)) {
    std::error_code error;
    const std::filesystem::path absolute = std::filesystem::absolute(path_, error);
    if (!error) replaced_path_ = std::filesystem::weakly_canonical(absolute, error);
    return error;
  }
  descriptor_ = open_descriptor(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND);
  owned_ = is_open();
  if (!owned_) return last_os_error();
  if (mode_ != Mode::kExclusive) return claim_shared(descriptor_, path_);
  return flag_ != nullptr ? claim_after_earlier_heaps(descriptor_, path_) : claim_exclusive(descriptor_);
}

// A line that a failure cut short is ended first, or it would spoil the next one too.
std::error_code OutputFile::append(std::string_view text) noexcept {
  std::string_view newline = is_mid_line_ ? "\n" : "";
  if (const std::error_code error = write_all(descriptor_, newline)) return error;
  const std::size_t whole = text.size();
  const std::error_code error = write_all(descriptor_, text);
  is_mid_line_ = error && text.size() != whole && mode_ != Mode::kExclusive;
  return error;
}

std::error_code OutputFile::write(std::string_view text) {
  return replaced_path_.empty() ? append(text) : replace(replaced_path_, text);
}

OutputFile::Problem OutputFile::problem(const char* cause) const noexcept {
  Problem text{};
  std::snprintf(text.data(), text.size(), "%s%scannot write the %s %.400s: %s", flag_ != nullptr ? flag_ : "",
                flag_ != nullptr ? ": " : "", noun_, path_.c_str(), cause);
  return text;
}

tally_status OutputFile::status_of(std::error_code error) const noexcept {
  if (!error) return TALLY_OK;
  return fail(error == std::errc::not_enough_memory ? TALLY_ERROR_OUT_OF_MEMORY : TALLY_ERROR_IO, "%s",
              problem(cause_of(error)).data());
}

void OutputFile::warn_once(std::error_code error) noexcept {
  if (error && !has_warned_.exchange(true)) warn("%s", problem(cause_of(error)).data());
}

}  // namespace tally
