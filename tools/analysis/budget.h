#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "analysis/profile.h"

namespace tally::tool {

// A condition of `--fail-if`, such as "leaked>1M", "allocations>=2k" or, in a diff, "peak>10%".
class Budget {
 public:
  // Throws a usage error.
  Budget(const std::string& text, bool has_base);

  [[nodiscard]] const std::string& text() const { return text_; }

  // The figure that it judges: the selected blocks', less those of `base` if there is one.
  [[nodiscard]] std::int64_t value(const Profile& profile, const Profile* base) const;
  [[nodiscard]] bool is_exceeded(const Profile& profile, const Profile* base) const;
  // Whether it is on leaks, and would be exceeded if the blocks that no full collection has judged were leaks too.
  [[nodiscard]] bool is_in_doubt(const Profile& profile, const Profile* base) const;
  // Whether the run is sampled so thinly that it could well show none of the bytes that would exceed it.
  [[nodiscard]] bool is_finer_than_samples(const Profile& profile, const Profile* base) const;
  [[nodiscard]] bool is_on(std::int64_t Costs::* cost) const { return cost_ != nullptr && cost_->member == cost; }
  [[nodiscard]] bool is_bytes() const { return cost_ != nullptr ? cost_->is_bytes : figure_ == &Run::peak_rss_bytes; }

 private:
  [[nodiscard]] std::int64_t of(const Profile& profile) const;
  [[nodiscard]] bool is_exceeded_by(std::int64_t value, const Profile* base) const;
  [[nodiscard]] std::optional<double> parse_limit(std::string_view text) const;

  std::string text_;
  const CostKind* cost_ = nullptr;  // If null, `figure_` says what is judged.
  std::uint64_t Run::* figure_ = nullptr;
  double limit_ = 0;
  bool is_percentage_ = false;
  bool includes_limit_ = false;
};

}  // namespace tally::tool
