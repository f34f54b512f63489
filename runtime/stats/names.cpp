// The names that reports use for spaces, causes, phases, levels of detail and the sources of a limit.
#include <tally/collect.h>
#include <tally/graph.h>
#include <tally/guest.h>
#include <tally/stats.h>

#include <array>
#include <cstddef>

namespace {

constexpr std::array kSpaceNames{"object",   "humongous", "non_movable", "manual",   "internal",
                                 "compiler", "frames",    "code",        "external", "metadata"};
constexpr std::array kCauseNames{"trigger", "explicit", "limit", "last_resort", "stress", "idle"};
constexpr std::array kPhaseNames{"stop", "roots", "trace", "sweep", "evacuate", "release", "verify"};
constexpr std::array kDetailNames{"background", "light", "detailed"};
constexpr std::array kLimitSourceNames{"physical_memory", "cgroup_v1", "cgroup_v2", "rlimit_as", "flag", "call"};

static_assert(kDetailNames.size() == TALLY_DETAIL_DETAILED + 1);
static_assert(kLimitSourceNames.size() == TALLY_LIMIT_CALL + 1);
static_assert(kSpaceNames.size() == TALLY_SPACE_COUNT);
static_assert(kCauseNames.size() == TALLY_CAUSE_COUNT);
static_assert(kPhaseNames.size() == TALLY_PHASE_COUNT);

template <std::size_t Count>
const char* name_at(const std::array<const char*, Count>& names, std::size_t index) {
  return index < Count ? names[index] : nullptr;
}

}  // namespace

const char* tally_space_name(tally_space space) { return name_at(kSpaceNames, space); }
const char* tally_cause_name(tally_cause cause) { return name_at(kCauseNames, cause); }
const char* tally_phase_name(tally_phase phase) { return name_at(kPhaseNames, phase); }
const char* tally_detail_name(tally_detail detail) { return name_at(kDetailNames, detail); }
const char* tally_limit_source_name(tally_limit_source source) { return name_at(kLimitSourceNames, source); }
