// Reads the small text files of /proc and /sys. Each function may throw bad_alloc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tally {

// Empty if it cannot be read.
[[nodiscard]] std::string read_kernel_file(const std::string& path);

// The same, for a file that must not be taken for missing when it is there. Throws system_error if the process lacks
// the memory or the descriptor to read it.
[[nodiscard]] std::string read_kernel_setting(const std::string& path);

// Leaves out empty parts.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\r\n");

// Nothing unless that word of the text is a whole number.
[[nodiscard]] std::optional<std::uint64_t> number_at(std::string_view text, std::size_t word);

}  // namespace tally
