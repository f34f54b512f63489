#include "base/kernel_files.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <system_error>

namespace tally {

std::string read_kernel_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string text;
  std::array<char, 1024> block;
  while (file != nullptr && std::feof(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) return "";
  }
  return text;
}

std::string read_kernel_setting(const std::string& path) {
  errno = 0;
  std::string text = read_kernel_file(path);
  if (const int error = errno; text.empty() && (error == ENOMEM || error == EMFILE || error == ENFILE)) {
    throw std::system_error(error, std::generic_category(), "cannot read " + path);
  }
  return text;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_of(separators, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end;
  }
  return parts;
}

std::optional<std::uint64_t> number_at(std::string_view text, std::size_t word) {
  const std::vector<std::string_view> words = split(text);
  if (word >= words.size()) return std::nullopt;
  const char* const end = words[word].data() + words[word].size();
  std::uint64_t number = 0;
  const auto [stop, error] = std::from_chars(words[word].data(), end, number);
  return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace tally
