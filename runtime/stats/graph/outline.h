// A memory graph as it was declared, mistakes included: what providers write, and what a dump is read back into.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tally::graph {

inline constexpr std::size_t kMostNodes = 500'000;  // Implied ones included.
inline constexpr std::size_t kMostNameBytes = 1024;
inline constexpr std::size_t kMostNameParts = 16;
inline constexpr std::size_t kMostEntries = 32;  // Of one node.
inline constexpr std::size_t kMostEntryNameBytes = 64;
inline constexpr std::size_t kMostTextBytes = 1024;
inline constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 62;  // Of all nodes together, so that no sum wraps.

inline constexpr std::string_view kUnspecified = "<unspecified>";
inline constexpr std::string_view kObjectCount = "object_count";

// Numbered as in Perfetto's format, but for the last.
enum class Unit : std::uint8_t { kNone, kBytes, kCount, kText };

struct Entry {
  std::string name;
  Unit unit = Unit::kNone;
  std::uint64_t number = 0;
  std::string text{};
};

// Says what is wrong, in a number of lines that stays readable.
struct Problems {
  std::vector<std::string> listed;
  std::uint64_t left_out = 0;

  void add(std::string line);
  // With a last one that counts those left out.
  [[nodiscard]] std::vector<std::string> lines() const;
};

// All its text has been through `escaped`, and its names and entries through the checks below.
struct Outline {
  struct Node {
    std::string name;
    std::optional<std::uint64_t> size{};
    std::vector<Entry> entries{};
    std::string target{};  // What it owns, if anything.
    std::uint32_t importance = 0;
    bool is_weak = false;
  };

  std::vector<Node> nodes;
  Problems problems;  // Those that left no trace in the nodes.
};

// With "\xNN" for control codes and invalid UTF-8, and cut to at most `most_bytes`.
[[nodiscard]] std::string escaped(std::string_view text, std::size_t most_bytes);
// Likewise, but a text that is too long stays so, for a check to find.
[[nodiscard]] inline std::string escaped_for_check(std::string_view text) { return escaped(text, kMostNameBytes + 8); }
// In quotes, and short enough for a message.
[[nodiscard]] std::string quoted(std::string_view name);

// These give null, or the reason for refusing.
[[nodiscard]] const char* problem_with_name(std::string_view name) noexcept;
// Replaces any entry of that name.
[[nodiscard]] const char* try_set_entry(Outline::Node& node, Entry entry);

[[nodiscard]] std::string second_edge_problem(std::string_view owner, std::string_view first, std::string_view second);

// Whether `name` is `top` or lies beneath it.
[[nodiscard]] inline bool is_within(std::string_view name, std::string_view top) noexcept {
  return name.starts_with(top) && (name.size() == top.size() || name[top.size()] == '/');
}
[[nodiscard]] inline bool is_shared(std::string_view name) noexcept { return is_within(name, "global"); }

// The order in which a node is followed by all that lies beneath it.
[[nodiscard]] bool comes_before(std::string_view left, std::string_view right) noexcept;

}  // namespace tally::graph
