#include "stats/text.h"

#include <fmt/format.h>

#include <initializer_list>

namespace tally {
namespace {

struct Unit {
  std::string_view name;
  double in_next;  // How many make one of the next unit.
};

std::string scaled(std::uint64_t amount, std::initializer_list<Unit> units) {
  constexpr double kRoundsToFourDigits = 999.5;
  const Unit* unit = units.begin();
  auto value = static_cast<double>(amount);
  for (; value >= kRoundsToFourDigits && unit + 1 != units.end(); ++unit) value /= unit->in_next;
  int decimals = 0;
  if (unit != units.begin() && value < kRoundsToFourDigits / 10) decimals = value < kRoundsToFourDigits / 100 ? 2 : 1;
  return fmt::format("{:.{}f} {}", value, decimals, unit->name);
}

}  // namespace

std::string human_bytes(std::uint64_t bytes) {
  return scaled(bytes,
                {{"B", 1024}, {"KiB", 1024}, {"MiB", 1024}, {"GiB", 1024}, {"TiB", 1024}, {"PiB", 1024}, {"EiB", 0}});
}

std::string human_time(std::uint64_t nanoseconds) {
  return scaled(nanoseconds, {{"ns", 1000}, {"us", 1000}, {"ms", 1000}, {"s", 60}, {"min", 60}, {"h", 24}, {"d", 0}});
}

std::string human_count(std::uint64_t count) {
  if (count < 1'000'000'000) return fmt::format("{}", fmt::group_digits(count));
  return scaled(count, {{"", 1e9}, {"G", 1000}, {"T", 1000}, {"P", 1000}, {"E", 0}});
}

std::string human_share(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return "-";
  return fmt::format("{:.1f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

std::string printable(std::string_view text, std::size_t max_length) {
  constexpr std::string_view kEllipsis = "...";
  const std::string quoted = fmt::format("{:?}", text.substr(0, max_length + 1));
  std::string escaped = quoted.substr(1, quoted.size() - 2);
  if (escaped.size() <= max_length) return escaped;
  std::size_t cut = max_length - kEllipsis.size();
  while (cut > 0 && (static_cast<unsigned char>(escaped[cut]) & 0xC0U) == 0x80U) --cut;  // Not inside a character.
  return escaped.replace(cut, std::string::npos, kEllipsis);
}

}  // namespace tally
