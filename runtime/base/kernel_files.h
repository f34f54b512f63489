// Reads the small text files of /proc and /sys.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tally {

// Empty if it is missing or forbidden. Throws bad_alloc, or system_error if the process lacks the memory or the
// descriptor to read it.
[[nodiscard]] std::string read_kernel_file(const std::string& path);

// As much of a one-line file as fits, with no allocation. Empty if it cannot be read.
[[nodiscard]] std::string_view read_kernel_line(const char* path, std::span<char> buffer) noexcept;
// The same for a file of one of this process's threads, such as "comm".
[[nodiscard]] std::string_view read_thread_line(pid_t thread, const char* name, std::span<char> buffer) noexcept;

inline constexpr std::string_view kBlanks = " \t\r\n";

// Leaves out empty parts. Throws bad_alloc.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, std::string_view separators = kBlanks);

// Nothing unless that word of the text is a whole number.
[[nodiscard]] std::optional<std::uint64_t> number_at(std::string_view text, std::size_t word) noexcept;

}  // namespace tally
