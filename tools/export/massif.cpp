// Valgrind Massif's format: the bytes in use over time, with trees of who held them at some of those times.
#include <algorithm>

#include "analysis/bounded_tree.h"
#include "analysis/cost_counter.h"
#include "analysis/timeline.h"
#include "export/formats.h"
#include "export/names.h"

namespace tally::tool {
namespace {

constexpr std::size_t kMostTrees = 16;  // Besides those of the peak and the end.
constexpr std::size_t kMostPlainSnapshots = 100;
constexpr double kThreshold = 0.01;        // Massif's default.
constexpr std::uint32_t kMostDepth = 200;  // Massif's limit.
constexpr std::string_view kCommentMark = "#";

struct Snapshot {
  struct Holding {
    StackId stack;
    std::int64_t bytes;
  };

  Nanoseconds time = 0;
  std::string_view tree = "empty";  // Or "detailed", or "peak".
  std::int64_t bytes = 0;
  std::vector<Holding> holdings;
};

// Notes who holds what at even intervals. When the run outgrows them, they double in length.
class Census final : public Listener {
 public:
  std::vector<Snapshot> periodic;
  Snapshot peak;
  Snapshot last;

  void on_start(const Trace& trace) override {
    trace_ = &trace;
    counter_.on_start(trace);
  }

  void on_blocks(std::span<const BlockEvent> events) override {
    while (!events.empty() && events.back().time >= due_) {
      const auto late = std::ranges::find_if(events, [&](const BlockEvent& event) { return event.time >= due_; });
      counter_.on_blocks({events.begin(), late});
      events = {late, events.end()};
      take_periodic(late->time);
    }
    counter_.on_blocks(events);
  }

  void on_end(const Trace& trace) override {
    peak = take(counter_.peak_time(), "peak", [](const Costs& costs) { return costs.peak; });
    last = take(trace.run.duration, "detailed", live_bytes);
  }

 private:
  static std::int64_t live_bytes(const Costs& costs) { return costs.leaked + costs.uncollected; }

  Snapshot take(Nanoseconds time, std::string_view tree, std::int64_t (*bytes_of)(const Costs&)) {
    Snapshot snapshot{time, tree};
    for (const OriginId origin : trace_->origins.ids()) {
      const std::int64_t bytes = bytes_of(counter_.costs(origin));
      if (bytes <= 0) continue;
      snapshot.holdings.push_back({trace_->origins[origin].stack, bytes});
      snapshot.bytes += bytes;
    }
    return snapshot;
  }

  void take_periodic(Nanoseconds next_event) {
    periodic.push_back(take(due_, "detailed", live_bytes));
    while (next_event / interval_ >= kMostTrees) interval_ *= 2;
    const auto share_interval = [&](const Snapshot& one, const Snapshot& other) {
      return one.time / interval_ == other.time / interval_;
    };
    periodic.erase(std::unique(periodic.begin(), periodic.end(), share_interval), periodic.end());
    // Saturates, so that the next one is due after `next_event` however late that is.
    due_ = std::min<__uint128_t>(__uint128_t{next_event / interval_ + 1} * interval_, ~Nanoseconds{0});
  }

  const Trace* trace_ = nullptr;
  CostCounter counter_;
  Nanoseconds interval_ = kMillisecond;
  Nanoseconds due_ = kMillisecond;
};

// The highest point of each part of the run, but for the peak, which has a snapshot of its own.
std::vector<Snapshot> plain_snapshots(const Timeline& timeline, const Snapshot& peak, Nanoseconds duration) {
  const Nanoseconds part = std::max(duration / kMostPlainSnapshots + 1, kMillisecond);
  std::vector<Snapshot> snapshots;
  for (const Footprint& point : timeline.traced) {
    if (snapshots.empty() || point.time / part != snapshots.back().time / part) snapshots.push_back({point.time});
    if (total_bytes(point) > snapshots.back().bytes) snapshots.back() = {point.time, "empty", total_bytes(point)};
  }
  std::erase_if(snapshots, [&](const Snapshot& one) { return one.time / part == peak.time / part; });
  return snapshots;
}

class TreeWriter {
 public:
  TreeWriter(const StackOptions& options, const Trace& trace, Output& output)
      : places_(options), walker_(places_, trace), output_(output) {}

  void write(const Snapshot& snapshot) {
    std::vector<Costs> costs;
    costs.reserve(snapshot.holdings.size());  // `stacks` points into it.
    std::vector<ChargedStack> stacks;
    stacks.reserve(snapshot.holdings.size());
    for (const auto& [stack, bytes] : snapshot.holdings) {
      stacks.push_back({stack, &costs.emplace_back(Costs{.bytes = bytes})});
    }
    calls_ = site_tree(places_.all(), walker_, stacks,
                       {.kinds = {&cost_kind("bytes")}, .least_share = kThreshold, .most_depth = kMostDepth});
    children_ = children_by_cost(calls_, cost_kind("bytes"));
    write_call(0, 0);
  }

 private:
  void write_call(std::uint32_t index, std::size_t depth) {
    const Branch& call = calls_[index];
    output_.print("{:{}}n{}: {} ", "", depth, children_[index].size(), call.costs.bytes);
    if (index == 0) {
      output_.write("(heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n");
    } else if (call.folded != 0) {
      output_.print("in {} {} below massif's threshold ({:.2f}%)\n", call.folded,
                    call.folded == 1 ? "place," : "places, all", kThreshold * 100);
    } else {
      const Place& place = places_[call.place()];
      output_.print("0x{:X}: {}\n", place.address, escaped(short_text(place), kCommentMark));
    }
    for (const std::uint32_t child : children_[index]) write_call(child, depth + 1);
  }

  Places places_;
  StackWalker walker_;
  Output& output_;
  std::vector<Branch> calls_;
  std::vector<std::vector<std::uint32_t>> children_;
};

}  // namespace

void export_massif(const Request& request, Output& output) {
  Timeline timeline;
  Census census;
  const Profile profile = request.load({&timeline, &census});
  const Run& run = profile.trace.run;

  // At equal times, a periodic snapshot precedes that time's events, and the last follows them.
  std::vector<Snapshot> snapshots = std::move(census.periodic);
  for (Snapshot& plain : plain_snapshots(timeline, census.peak, run.duration)) snapshots.push_back(std::move(plain));
  snapshots.push_back(std::move(census.peak));
  std::ranges::stable_sort(snapshots, {}, &Snapshot::time);
  snapshots.push_back(std::move(census.last));

  output.write("desc: tally export");
  for (const std::string& note : caveats(request, profile)) output.print(" {}", escaped(note, kCommentMark));
  output.print("\ncmd: {}\ntime_unit: ms\n", escaped(run.command_line, kCommentMark));
  TreeWriter trees(request.stacks, profile.trace, output);
  for (std::size_t number = 0; const Snapshot& snapshot : snapshots) {
    output.print("#-----------\nsnapshot={}\n#-----------\ntime={}\n", number++, snapshot.time / kMillisecond);
    output.print("mem_heap_B={}\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree={}\n", snapshot.bytes, snapshot.tree);
    if (snapshot.tree != "empty") trees.write(snapshot);
  }
}

}  // namespace tally::tool
