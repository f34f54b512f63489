#include "analysis/profile.h"

#include "analysis/cost_counter.h"
#include "analysis/pattern.h"

namespace tally::tool {

std::vector<bool> Filter::apply(const Trace& trace) const {
  std::vector<bool> passes(trace.origins.size(), true);
  const auto require = [&](const std::vector<std::string>& patterns, const auto& holds) {
    if (patterns.empty()) return;
    for (const OriginId id : trace.origins.ids()) {
      if (!holds(trace.origins[id])) passes[index_of(id)] = false;
    }
  };
  for (const auto* patterns : {&frames, &excluded_frames}) {
    if (patterns->empty()) continue;
    const auto matched = match_stacks(trace, *patterns);
    require(*patterns, [&](const Origin& origin) { return (matched[origin.stack] != 0) == (patterns == &frames); });
  }
  require(spaces, [&](const Origin& origin) { return first_match(spaces, space_name(origin.space)); });
  require(types, [&](const Origin& origin) { return first_match(types, trace.names[origin.type]); });
  require(owners, [&](const Origin& origin) { return first_match(owners, trace.owner_path(origin.owner)); });
  require(threads,
          [&](const Origin& origin) { return first_match(threads, trace.names[trace.threads[origin.thread]]); });
  return passes;
}

Profile load_profile(const std::string& path, const ProfileOptions& options, std::vector<Listener*> listeners) {
  Profile profile;
  if (!options.no_built_in_suppressions) add_built_in_suppressions(profile.suppressions);
  for (const std::string& file : options.suppression_files) add_suppression_file(profile.suppressions, file);

  {
    CostCounter counter;
    listeners.push_back(&counter);
    profile.trace = read_trace(path, options.read, std::move(listeners));
    profile.peak_time = counter.peak_time();
    for (const OriginId origin : profile.trace.origins.ids()) profile.costs.add(counter.costs(origin));
  }

  if (!options.no_embedded_suppressions) add_embedded_suppressions(profile.suppressions, profile.trace.run);
  suppress(profile.trace, profile.suppressions, profile.costs);

  const std::vector<bool> passes = options.filter.apply(profile.trace);
  for (const OriginId origin : profile.costs.ids()) {
    profile.total += profile.costs[origin];
    if (!passes[index_of(origin)]) profile.costs[origin] = {};
    profile.selected += profile.costs[origin];
  }
  return profile;
}

}  // namespace tally::tool
