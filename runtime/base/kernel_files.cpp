#include "base/kernel_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <system_error>

#include "base/descriptors.h"

namespace tally {
namespace {

class KernelFile {
 public:
  explicit KernelFile(const char* path) noexcept : descriptor_(open_descriptor(path, O_RDONLY)) {}
  KernelFile(const KernelFile&) = delete;
  KernelFile& operator=(const KernelFile&) = delete;
  ~KernelFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  // Zero at the end. Negative, with errno set, if it could not be opened or read.
  [[nodiscard]] ssize_t read_into(std::span<char> buffer) const noexcept {
    return descriptor_ < 0 ? -1 : TEMP_FAILURE_RETRY(read(descriptor_, buffer.data(), buffer.size()));
  }

 private:
  const int descriptor_;
};

// Takes the first part off `text`. Empty if there is none.
std::string_view take_part(std::string_view& text, std::string_view separators) noexcept {
  const auto separates = [&](char letter) { return std::ranges::contains(separators, letter); };
  const char* const start = std::ranges::find_if_not(text, separates);
  const std::string_view part(start, std::find_if(start, text.end(), separates));
  text = {part.end(), text.end()};
  return part;
}

}  // namespace

std::string read_kernel_file(const std::string& path) {
  const KernelFile file(path.c_str());
  std::string text;
  std::array<char, 2048> block;
  ssize_t bytes = 0;
  while ((bytes = file.read_into(block)) > 0) text.append(block.data(), bytes);
  if (bytes == 0) return text;
  if (errno != ENOMEM && errno != EMFILE && errno != ENFILE) return "";
  const std::error_code error = last_os_error();
  throw std::system_error(error, "cannot read " + path);
}

std::string_view read_kernel_line(const char* path, std::span<char> buffer) noexcept {
  const ssize_t bytes = KernelFile(path).read_into(buffer);
  return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(bytes, 0))};
}

std::string_view read_thread_line(pid_t thread, const char* name, std::span<char> buffer) noexcept {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/proc/self/task/%d/%s", thread, name);
  return read_kernel_line(path.data(), buffer);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::string_view part; !(part = take_part(text, separators)).empty();) parts.push_back(part);
  return parts;
}

std::optional<std::uint64_t> number_at(std::string_view text, std::size_t word) noexcept {
  std::string_view digits;
  for (std::size_t at = 0; at <= word; ++at) digits = take_part(text, kBlanks);
  std::uint64_t number = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && stop == digits.end() ? std::optional(number) : std::nullopt;
}

}  // namespace tally
