#include "soak/levels.h"

#include <algorithm>
#include <vector>

#include "guest/process.h"

namespace tally::soak {
namespace {

struct Level {
  const char* name;
  std::uint64_t Levels::* field;
  std::uint64_t noise;  // `malloc` and mimalloc keep more or fewer of their pages and mappings from cycle to cycle.
};

// A sanitizer keeps memory and mappings of its own for every thread and every freed block.
constexpr std::uint64_t kUnjudged = test::kIsSanitized ? UINT64_MAX / 2 : 0;

constexpr Level kLevels[] = {{"RSS", &Levels::resident_bytes, kUnjudged + (2 << 20)},
                             {"mappings", &Levels::mappings, kUnjudged + 8},
                             {"threads", &Levels::threads, 0},
                             {"descriptors", &Levels::descriptors, 0}};

// The lower of two, as a passing thread or file can only add to a reading.
std::uint64_t median(std::span<const Levels> cycles, const Level& level) {
  std::vector<std::uint64_t> values;
  for (const Levels& cycle : cycles) values.push_back(cycle.*level.field);
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

}  // namespace

Levels Levels::now() {
  const auto descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  return {test::resident_bytes(), test::mapping_count(), test::threads_named(""),
          static_cast<std::uint64_t>(descriptors)};
}

std::string Levels::text() const {
  return std::to_string(resident_bytes >> 10) + " KiB resident, " + std::to_string(mappings) + " mappings, " +
         std::to_string(threads) + " threads, " + std::to_string(descriptors) + " descriptors";
}

std::string risen_levels(std::span<const Levels> cycles) {
  const std::size_t third = cycles.size() / 3;
  std::string risen;
  for (const Level& level : kLevels) {
    if (median(cycles.last(third), level) <= median(cycles.subspan(third, third), level) + level.noise) continue;
    risen += (risen.empty() ? "" : ", ") + std::string(level.name);
  }
  return risen;
}

}  // namespace tally::soak
