#include "export/request.h"

#include "io/errors.h"
#include "io/input_file.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

// Passes on the events of some origins. A block whose new owner takes it across the filter is freed or allocated.
class Sieve final : public Listener {
 public:
  Sieve(std::vector<bool> passes, std::vector<Listener*> listeners)
      : passes_(std::move(passes)), stream_(std::move(listeners)) {}

  void on_blocks(std::span<const BlockEvent> events) override {
    for (const BlockEvent& event : events) {
      const bool is_in = passes(event.origin);
      if (event.kind == BlockEvent::Kind::kReassign && is_in != passes(event.former_origin)) {
        BlockEvent& crossing = stream_.add() = event;
        crossing.kind = is_in ? BlockEvent::Kind::kAllocate : BlockEvent::Kind::kFree;
        crossing.origin = is_in ? event.origin : event.former_origin;
      } else if (is_in) {
        stream_.add() = event;
      }
    }
  }
  void on_outcomes(const Outcomes& outcomes) override {
    if (passes(outcomes.origin)) stream_.announce(&Listener::on_outcomes, outcomes);
  }
  void on_start(const Trace& trace) override { stream_.announce(&Listener::on_start, trace); }
  void on_collection(const Collection& collection) override { stream_.announce(&Listener::on_collection, collection); }
  void on_garbage_gone(trace::Reclaimer collector, Nanoseconds time) override {
    stream_.announce(&Listener::on_garbage_gone, collector, time);
  }
  void on_step(const Step& step) override { stream_.announce(&Listener::on_step, step); }
  void on_footprint(const Footprint& footprint) override { stream_.announce(&Listener::on_footprint, footprint); }
  void on_rss(Nanoseconds time, std::uint64_t bytes) override { stream_.announce(&Listener::on_rss, time, bytes); }
  void on_end(const Trace& trace) override { stream_.announce(&Listener::on_end, trace); }

 private:
  // A file that is still being written may have gained origins since the first read.
  [[nodiscard]] bool passes(OriginId origin) const {
    return index_of(origin) < passes_.size() && passes_[index_of(origin)];
  }

  std::vector<bool> passes_;
  EventStream stream_;
};

std::string sampling_caveat(const Run& run) {
  return fmt::format("The figures are estimates, from one sample in every {} allocated.",
                     bytes_text(static_cast<std::int64_t>(run.sample_bytes)));
}

}  // namespace

Profile Request::load(const std::vector<Listener*>& listeners) const {
  const bool reads_twice = !listeners.empty() && profile.filter != Filter{};
  if (reads_twice) require_rereadable(trace_path, "a filter on this format");
  Profile loaded = load_profile(trace_path, profile, reads_twice ? std::vector<Listener*>{} : listeners);
  const Run& run = loaded.trace.run;
  if (!is_known(cost(), run)) fail("{} is sampled, and samples do not show the cost '{}'", trace_path, cost().name);
  if (run.sample_bytes != 0) warn(sampling_caveat(run));
  if (reads_twice) replay(loaded, listeners);
  return loaded;
}

void Request::replay(const Profile& loaded, const std::vector<Listener*>& listeners) const {
  ReadOptions options = profile.read;
  options.is_repeat = true;
  if (!loaded.trace.run.is_complete) options.until = loaded.trace.run.duration;  // It may be growing.
  Sieve sieve(profile.filter.apply(loaded.trace), listeners);
  std::ignore = read_trace(trace_path, options, {&sieve});
}

std::vector<std::string> caveats(const Request& request, const Profile& profile) {
  const Run& run = profile.trace.run;
  const ReadOptions& read = request.profile.read;
  std::vector<std::string> notes;
  if (!run.is_complete) notes.emplace_back("The trace is cut short, so blocks that were still in use count as leaked.");
  if (run.sample_bytes != 0) notes.push_back(sampling_caveat(run));
  if (run.lost_events != 0) {
    notes.push_back(fmt::format("The recorder lost {}.", counted(static_cast<std::int64_t>(run.lost_events), "event")));
  }
  if (run.began_mid_run) notes.emplace_back("Recording began while the program ran; earlier blocks are missing.");
  if (run.least_size != Run{}.least_size || run.most_size != Run{}.most_size) {
    notes.emplace_back("Only blocks of some sizes were recorded.");
  }
  if (read.until <= run.duration) notes.emplace_back("Reading stopped early; what was live then counts as leaked.");
  if (!read.pool.empty()) notes.push_back(fmt::format("These are the blocks of the pool '{}'.", plain(read.pool)));
  if (request.profile.filter != Filter{} || read.window != Window{}) {
    notes.emplace_back("A filter or a window selects a part of the trace's blocks.");
  }
  return notes;
}

}  // namespace tally::tool
