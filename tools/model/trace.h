// What a trace defines, whichever program wrote it. Its events are not kept: see events.h.
#pragma once

#include <tally/stats.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/table.h"

namespace tally::tool {

using Nanoseconds = std::uint64_t;  // As a moment: since the trace began.
inline constexpr Nanoseconds kMillisecond = 1'000'000;

// Row zero of each table stands for "none", and a parent's id is less than its child's.
enum class ModuleId : std::uint32_t { kNone };
enum class FrameId : std::uint32_t { kNone };
enum class StackId : std::uint32_t { kNone };
enum class OwnerId : std::uint32_t { kNone };
enum class ThreadId : std::uint32_t { kNone };
enum class OriginId : std::uint32_t {};

// A `tally_space`, or `kMalloc` in heaptrack's files.
enum class Space : std::uint8_t { kMalloc = TALLY_SPACE_COUNT };
inline constexpr std::size_t kSpaceCount = TALLY_SPACE_COUNT + 1;
[[nodiscard]] std::string_view space_name(Space space);

// Limits on input, far above real use. They bound the work that one stack can cause.
inline constexpr std::uint32_t kDeepestStack = 8192;  // Also for owners.
inline constexpr std::uint32_t kMostInlined = 256;
// The bytes that a trace allocates and moves in all. No sum of costs, and no difference of two, can then overflow.
inline constexpr std::uint64_t kMostVolume = std::uint64_t{1} << 61;

struct Module {
  NameId path{};
  std::string build_id;  // Raw bytes. Heaptrack's files have only the path.
  std::uint64_t bias = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

struct Symbol {
  NameId function{};
  NameId file{};
  std::uint32_t line = 0;
};

struct Frame {
  std::uint64_t address = 0;  // Inside the call instruction, in the traced process. Zero in a guest frame.
  ModuleId module{};
  std::uint32_t first_symbol = 0;
  std::uint32_t symbol_count = 0;  // Zero if unresolved, and more than one if calls were inlined.
  bool is_guest = false;
};

struct Stack {
  FrameId frame{};  // The innermost.
  StackId parent{};
};

struct Owner {
  NameId label{};
  OwnerId parent{};
};

// All that blocks can be grouped by. Costs are kept for each origin.
struct Origin {
  StackId stack{};
  NameId type{};
  OwnerId owner{};
  ThreadId thread{};
  NameId pool{};
  Space space = Space::kMalloc;
};

// What a trace says of its run.
struct Run {
  enum class Format : std::uint8_t { kTally, kHeaptrack };

  Format format = Format::kTally;
  std::string command_line;
  Nanoseconds duration = 0;
  std::uint64_t peak_rss_bytes = 0;
  std::uint64_t events = 0;
  std::uint64_t lost_events = 0;
  std::uint64_t shortened_stacks = 0;
  std::uint64_t sample_bytes = 0;  // The mean distance between samples. If not zero, all costs are estimates.
  std::uint64_t collections = 0;
  std::uint64_t full_collections = 0;
  std::uint64_t least_size = 0;  // Blocks outside these sizes were not recorded.
  std::uint64_t most_size = ~std::uint64_t{0};
  std::uint64_t steps = 0;
  bool is_complete = true;
  bool began_mid_run = false;
  bool is_aggregate = false;  // It has totals for each interval, and no single blocks.
  std::vector<std::string> suppressions;
  std::vector<std::string> pools;

  // A free is temporary if it directly follows its allocation, which samples cannot show.
  [[nodiscard]] bool knows_temporary() const { return sample_bytes == 0; }
  [[nodiscard]] bool has_blocks() const { return format == Format::kTally && !is_aggregate; }
};

struct Trace {
  Run run;
  Names names;
  std::vector<Symbol> symbols;
  Table<ModuleId, Module> modules{1};
  Table<FrameId, Frame> frames{1};
  Table<StackId, Stack> stacks{1};
  Table<OwnerId, Owner> owners{1};
  Table<ThreadId, NameId> threads{1};
  Table<OriginId, Origin> origins;

  // Innermost first: each was inlined into the next.
  [[nodiscard]] std::span<const Symbol> symbols_of(const Frame& frame) const {
    return std::span(symbols).subspan(frame.first_symbol, frame.symbol_count);
  }

  // "request/parser", outermost first.
  [[nodiscard]] std::string owner_path(OwnerId owner) const;
};

}  // namespace tally::tool
