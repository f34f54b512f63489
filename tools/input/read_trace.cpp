#include "input/read_trace.h"

#include <algorithm>

#include "input/heaptrack_reader.h"
#include "input/tally_reader.h"
#include "io/errors.h"
#include "io/input_file.h"
#include "io/terminal.h"
#include "stats/text.h"

namespace tally::tool {
namespace {

void read_file(const std::string& path, const ReadOptions& options, Trace& trace, EventStream& events) {
  InputFile file(path);
  if (file.start().empty()) fail("{} {}", path, file.is_cut() ? "is cut before its first record" : "is empty");
  if (is_tally_trace(file)) return read_tally_trace(file, options, trace, events);
  read_heaptrack(file, options, trace, events);
}

// A selection that cannot match anything is a mistake, and must not pass for a clean run.
void check_selection(const std::string& path, const ReadOptions& options, const Run& run) {
  if (options.window.first_step > run.steps) {
    fail("{} has no step {}: it has {}", path, options.window.first_step,
         counted(static_cast<std::int64_t>(run.steps), "step mark"));
  }
  if (options.window.from > run.duration) {
    fail("{} ends at {}, before the window begins", path, human_time(run.duration));
  }
  if (!options.pool.empty() && !std::ranges::contains(run.pools, options.pool)) {
    fail("{} has no pool named '{}'; `tally report` lists its pools", path, options.pool);
  }
}

}  // namespace

Trace read_trace(const std::string& path, const ReadOptions& options, std::vector<Listener*> listeners) {
  if (options.window.from > options.window.to) wrong_usage("--from is later than --to");
  Trace trace;
  EventStream events(std::move(listeners));
  events.announce(&Listener::on_start, trace);
  read_file(path, options, trace, events);
  if (!trace.run.is_complete && !options.is_repeat) {
    warn(fmt::format("{} is cut short; it was read as far as it goes, to {}", path, human_time(trace.run.duration)));
  }
  check_selection(path, options, trace.run);
  events.announce(&Listener::on_end, trace);
  return trace;
}

}  // namespace tally::tool
