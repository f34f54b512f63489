#include "analysis/budget.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "api/options_values.h"
#include "io/errors.h"

namespace tally::tool {

Budget::Budget(const std::string& text, bool has_base) : text_(text) {
  const std::size_t sign = text.find('>');
  if (sign == std::string::npos) wrong_usage("'{}' is not a budget such as 'leaked>1M'; quote it for the shell", text);
  const std::string_view name = trim(std::string_view(text).substr(0, sign));
  if (name == "rss") {
    figure_ = &Run::peak_rss_bytes;
  } else if (name == "lost-events") {
    figure_ = &Run::lost_events;
  } else {
    cost_ = &cost_kind(name);
  }

  includes_limit_ = text[sign + 1] == '=';
  const std::string_view limit = trim(std::string_view(text).substr(sign + (includes_limit_ ? 2 : 1)));
  is_percentage_ = limit.ends_with('%');
  if (is_percentage_ && !has_base) wrong_usage("'{}': a percentage needs a base, so only `tally diff` takes one", text);
  const std::optional<double> parsed = parse_limit(limit);
  if (!parsed) wrong_usage("'{}' is not {}", limit, is_bytes() ? "a size such as 1.5M" : "a count such as 500 or 2k");
  limit_ = *parsed;
}

std::optional<double> Budget::parse_limit(std::string_view text) const {
  if (is_bytes() && !is_percentage_) return parse_size(text, 0, kMostVolume);
  double number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  const std::string_view unit = trim({stop, text.end()});
  if (unit.empty() || unit == "%") return number;
  const std::size_t prefix = std::string_view("kKmMgG").find(unit.front());
  if (unit.size() != 1 || prefix == std::string_view::npos) return std::nullopt;
  const std::size_t thousands = prefix / 2 + 1;
  return std::round(number * std::pow(1000, thousands));
}

std::int64_t Budget::of(const Profile& profile) const {
  if (cost_ == nullptr) return static_cast<std::int64_t>(std::min(profile.trace.run.*figure_, kMostVolume));
  if (!is_known(*cost_, profile.trace.run)) {
    fail("'{}' cannot be judged: a sampled trace does not show which allocations are temporary", text_);
  }
  return cost_->of(profile.selected);
}

std::int64_t Budget::value(const Profile& profile, const Profile* base) const {
  return of(profile) - (base != nullptr ? of(*base) : 0);
}

bool Budget::is_exceeded(const Profile& profile, const Profile* base) const {
  return is_exceeded_by(value(profile, base), base);
}

// There is no count of those blocks, but each has a byte or more.
bool Budget::is_in_doubt(const Profile& profile, const Profile* base) const {
  if (!is_on(&Costs::leaked) && !is_on(&Costs::leaked_blocks)) return false;
  const std::int64_t unjudged = profile.selected.uncollected - (base != nullptr ? base->selected.uncollected : 0);
  return is_exceeded_by(value(profile, base) + unjudged, base);
}

// Three times the mean distance between samples has no sample in it once in twenty runs.
bool Budget::is_finer_than_samples(const Profile& profile, const Profile* base) const {
  const auto unseen = static_cast<std::int64_t>(3 * std::min(profile.trace.run.sample_bytes, kMostVolume));
  return cost_ != nullptr && cost_->is_bytes && unseen != 0 && is_exceeded_by(unseen, base);
}

bool Budget::is_exceeded_by(std::int64_t value, const Profile* base) const {
  const double limit = is_percentage_ && base != nullptr ? limit_ * static_cast<double>(of(*base)) / 100 : limit_;
  const auto figure = static_cast<double>(value);
  return includes_limit_ ? figure >= limit : figure > limit;
}

}  // namespace tally::tool
