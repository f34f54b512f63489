#include "stats/graph/outline.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/escape.h"

namespace tally::graph {

void Problems::add(std::string line) {
  constexpr std::size_t kMostLines = 100;
  if (listed.size() < kMostLines) {
    listed.push_back(std::move(line));
  } else {
    ++left_out;
  }
}

std::vector<std::string> Problems::lines() const {
  std::vector<std::string> all = listed;
  if (left_out != 0) all.push_back(fmt::format("and {} more", left_out));
  return all;
}

std::string escaped(std::string_view text, std::size_t most_bytes) {
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (text.size() <= most_bytes && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string out(std::min(text.size() * kMostEscapedBytes, most_bytes) + 1, '\0');
  out.resize(escape_into(out, text).size());
  return out;
}

std::string quoted(std::string_view name) {
  constexpr std::size_t kMostShownBytes = 200;
  return fmt::format("'{}{}'", escaped(name, kMostShownBytes), name.size() > kMostShownBytes ? "..." : "");
}

const char* problem_with_name(std::string_view name) noexcept {
  static_assert(kMostNameBytes == 1024 && kMostNameParts == 16, "the messages give these numbers");
  if (name.size() > kMostNameBytes) return "it is longer than 1024 bytes";
  for (std::size_t parts = 1;; ++parts) {
    const std::string_view part = name.substr(0, name.find('/'));
    if (part.empty()) return "it has an empty part";
    if (part == kUnspecified) return "<unspecified> is computed, not declared";
    if (parts > kMostNameParts) return "it has more than 16 parts";
    if (part.size() == name.size()) return nullptr;
    name.remove_prefix(part.size() + 1);
  }
}

const char* try_set_entry(Outline::Node& node, Entry entry) {
  static_assert(kMostEntryNameBytes == 64 && kMostTextBytes == 1024 && kMostEntries == 32, "as the messages say");
  if (entry.name.empty() || entry.name.size() > kMostEntryNameBytes) return "its name must have 1 to 64 bytes";
  if (entry.name == "size" || entry.name == "effective_size") return "that name is reserved";
  if (entry.text.size() > kMostTextBytes) return "its text is longer than 1024 bytes";
  if (const auto known = std::ranges::find(node.entries, entry.name, &Entry::name); known != node.entries.end()) {
    *known = std::move(entry);
    return nullptr;
  }
  if (node.entries.size() == kMostEntries) return "the node has 32 entries already";
  node.entries.push_back(std::move(entry));
  return nullptr;
}

std::string second_edge_problem(std::string_view owner, std::string_view first, std::string_view second) {
  return fmt::format("second edge: {} owns {} already, so not {}", quoted(owner), quoted(first), quoted(second));
}

bool comes_before(std::string_view left, std::string_view right) noexcept {
  const auto [at_left, at_right] = std::ranges::mismatch(left, right);
  if (at_right == right.end()) return false;
  if (at_left == left.end() || *at_left == '/') return true;
  return *at_right != '/' && static_cast<unsigned char>(*at_left) < static_cast<unsigned char>(*at_right);
}

}  // namespace tally::graph
