#include "input/tally_definitions.h"

#include "io/errors.h"

namespace tally::tool {

ThreadId TallyDefinitions::thread(std::uint32_t kernel_id) {
  if (kernel_id == 0) return ThreadId::kNone;
  ThreadId& id = threads_[kernel_id];
  if (id == ThreadId::kNone) {
    id = trace_.threads.add({});
    kernel_ids_.add(kernel_id);
  }
  return id;
}

// Most sites only ever have one key, and never touch the hash table.
void TallyDefinitions::replace(Latest& latest, Key key) {
  if (latest.key == Key{}) {
    latest = {key, define(key)};
    return;
  }
  replaced_.try_emplace(latest.key, latest.source);
  const auto found = replaced_.find(key);
  latest = {key, found != replaced_.end() ? found->second : define(key)};
}

TallyDefinitions::Source TallyDefinitions::define(Key key) {
  catch_up();
  const trace::Site& site = tables_.sites[key.site];
  const NameId pool = names_[site.pool];
  if (pool != NameId::kNone && std::exchange(is_known_pool_.grow_to(pool), 1) == 0) {
    trace_.run.pools.emplace_back(trace_.names[pool]);
  }
  Source source{.space = static_cast<Space>(site.space),
                .reclaimer = site.reclaimer,
                .is_wanted = options_.all_pools || trace_.names[pool] == options_.pool};
  if (source.is_wanted) {
    source.origin = trace_.origins.add({static_cast<StackId>(site.stack), names_[site.type],
                                        static_cast<OwnerId>(key.owner), thread(key.thread), pool, source.space});
  }
  return source;
}

void TallyDefinitions::catch_up() {
  while (names_.size() < tables_.strings.size()) names_.push_back(trace_.names.intern(tables_.strings[names_.size()]));
  while (trace_.modules.size() < tables_.modules.size()) {
    const trace::Module& module = tables_.modules[trace_.modules.size()];
    trace_.modules.add({trace_.names.intern(module.path), module.build_id, module.bias, module.start, module.end});
  }
  while (trace_.frames.size() < tables_.frames.size()) {
    const trace::Frame& frame = tables_.frames[trace_.frames.size()];
    const bool is_named = !frame.is_native || frame.function != 0;
    trace_.frames.add({frame.address, static_cast<ModuleId>(frame.module),
                       static_cast<std::uint32_t>(trace_.symbols.size()), is_named ? 1U : 0U, !frame.is_native});
    if (is_named) trace_.symbols.push_back({names_[frame.function], names_[frame.file], frame.line});
  }
  while (trace_.stacks.size() < tables_.stacks.size()) {
    const trace::Node& node = tables_.stacks[trace_.stacks.size()];
    trace_.stacks.add({static_cast<FrameId>(node.value), static_cast<StackId>(node.parent)});
  }
  while (trace_.owners.size() < tables_.owners.size()) {
    const trace::Node& node = tables_.owners[trace_.owners.size()];
    trace_.owners.add({names_[node.value], static_cast<OwnerId>(node.parent)});
  }
}

void TallyDefinitions::copy_run() {
  const trace::Run& run = reader_.run();
  trace_.run.sample_bytes = run.sample_bytes;
  trace_.run.began_mid_run = run.began_mid_run;
  trace_.run.is_aggregate = run.aggregate_us != 0;
  trace_.run.least_size = run.least_size;
  if (run.most_size != 0) trace_.run.most_size = run.most_size;
}

void TallyDefinitions::finish() {
  catch_up();
  name_threads();
  Run& run = trace_.run;
  for (const std::string& word : reader_.run().arguments) {
    run.command_line.append(run.command_line.empty() ? "" : " ").append(word);
  }
  for (std::string_view lines = tables_.suppressions; !lines.empty();) {  // Each ends in a newline.
    lines.remove_prefix(run.suppressions.emplace_back(lines.substr(0, lines.find('\n'))).size() + 1);
  }
  run.lost_events = reader_.loss().events();
  run.shortened_stacks = reader_.loss().shortened_stacks;

  if (options_.is_repeat) return;
  for (const auto& [frame, symbols] : tables_.symbols) set_symbols(frame, symbols);
  for (const auto& [frame, symbols] : resolve_native_frames(reader_, options_.symbols)) set_symbols(frame, symbols);
}

// Namesakes are numbered in the order of their first block, which unlike the kernel's ids holds from run to run.
void TallyDefinitions::name_threads() {
  Table<NameId, std::uint32_t> namesakes;
  for (const ThreadId id : kernel_ids_.ids()) {
    if (id == ThreadId::kNone) continue;
    const auto named = tables_.thread_names.find(kernel_ids_[id]);
    const std::string name = named != tables_.thread_names.end() ? named->second : "thread";
    const std::uint32_t number = ++namesakes.grow_to(trace_.names.intern(name));
    trace_.threads[id] = trace_.names.intern(number == 1 ? name : fmt::format("{} #{}", name, number));
  }
}

void TallyDefinitions::set_symbols(std::uint32_t id, const std::vector<trace::Symbol>& symbols) {
  if (symbols.size() > kMostInlined) {
    throw trace::Damage(fmt::format("frame {} has more than {} inlined calls", id, kMostInlined));
  }
  Frame& frame = trace_.frames[static_cast<FrameId>(id)];
  frame.first_symbol = trace_.symbols.size();
  frame.symbol_count = symbols.size();
  for (const trace::Symbol& symbol : symbols) {
    trace_.symbols.push_back({trace_.names.intern(symbol.function), trace_.names.intern(symbol.file), symbol.line});
  }
}

}  // namespace tally::tool
