#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tally::trace {

// Named ranges of generated code. They do not overlap.
class CodeNames {
 public:
  struct Range {
    std::uint64_t start;
    std::string name;
  };

  // Forgets each range that overlaps this one, and gives whether there was any. An empty name adds none.
  // If it throws bad_alloc, nothing has changed.
  bool assign(std::uint64_t start, std::uint64_t end, std::string_view name) {
    std::map<std::uint64_t, Range> added;
    if (!name.empty()) added.try_emplace(end, Range{start, std::string(name)});
    const std::size_t before = ranges_.size();
    auto at = ranges_.upper_bound(start);
    while (at != ranges_.end() && at->second.start < end) at = ranges_.erase(at);
    const bool had_any = ranges_.size() != before;
    ranges_.merge(added);
    return had_any;
  }

  [[nodiscard]] std::string_view name_at(std::uint64_t address) const {
    const auto at = ranges_.upper_bound(address);
    return at != ranges_.end() && at->second.start <= address ? at->second.name : std::string_view();
  }

  [[nodiscard]] const std::map<std::uint64_t, Range>& by_end() const { return ranges_; }

 private:
  std::map<std::uint64_t, Range> ranges_;
};

}  // namespace tally::trace
