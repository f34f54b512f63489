// Figures and names as people read them. Nothing here depends on the locale.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tally {

// Three significant digits and at most eight characters: "512 B", "1.50 KiB", "205 MiB"; "870 ns", "12.3 ms".
[[nodiscard]] std::string human_bytes(std::uint64_t bytes);
[[nodiscard]] std::string human_time(std::uint64_t nanoseconds);

// At most eleven characters: "1,234,567", and from a billion on "1.23 G".
[[nodiscard]] std::string human_count(std::uint64_t count);

// "12.5%", or "-" when `whole` is zero.
[[nodiscard]] std::string human_share(std::uint64_t part, std::uint64_t whole);

// `text` made safe for a terminal: control codes and invalid UTF-8 become escapes. It is cut, with "...", to
// `max_length` bytes.
[[nodiscard]] std::string printable(std::string_view text, std::size_t max_length);

}  // namespace tally
