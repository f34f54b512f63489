// The kinds of value that flags take. Each parser ignores spaces around the value, and gives nothing for a bad one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tally {

[[nodiscard]] std::string_view trim(std::string_view text) noexcept;

// A whole number from `least` to `most`.
[[nodiscard]] std::optional<std::uint64_t> parse_count(std::string_view text, std::uint64_t least,
                                                       std::uint64_t most) noexcept;

// "4096", "64M", "64MiB", "64mb" or "1.5G", all binary, from `least` to `most` bytes.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t least, std::uint64_t most);

// "250ms", "1.5s", "2m", "2min" or "1h", from `least` to `most` nanoseconds. A bare number is in seconds.
[[nodiscard]] std::optional<std::uint64_t> parse_duration(std::string_view text, std::uint64_t least,
                                                          std::uint64_t most);

// Splits at white space, except inside single or double quotes, which are dropped. Gives nothing for an open quote.
[[nodiscard]] std::optional<std::vector<std::string>> split_words(std::string_view text);

}  // namespace tally
