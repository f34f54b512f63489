// What the `tally` command parses. Each file also goes through the analyses and exports, which trust its reader.
#include <fnmatch.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <functional>

#include "analysis/pattern.h"
#include "analysis/profile.h"
#include "base/kernel_files.h"
#include "commands/command.h"
#include "fuzz/fuzz.h"
#include "graph/moment.h"
#include "retained/dominators.h"
#include "retained/snapshot_reader.h"
#include "trace/encoder.h"
#include "trace_reader/chunks.h"

namespace tally::fuzz {
namespace {

// Runs "report TRACE=FILE --by=stack", where FILE stands for `path`. Only the command's own errors may come out of it.
void run_command(std::string_view line, const std::string& path) {
  const std::vector<std::string_view> words = split(line);
  for (const auto& command : tool::make_commands()) {
    tool::Usage usage;
    command->describe(usage);
    if (usage.name != words[0]) continue;
    for (const tool::Option& option : usage.options) {
      if (option.names == "--sysroot") option.set(scratch_path("empty"));  // No binary of this machine is opened.
    }
    for (const std::string_view word : std::span(words).subspan(1)) {
      const std::string_view name = word.substr(0, word.find('='));
      const std::string_view value = word.substr(std::min(name.size() + 1, word.size()));
      const auto option =
          std::ranges::find_if(usage.options, [&](const auto& one) { return one.names.ends_with(name); });
      require(option != usage.options.end(), "the command has that option");
      option->set(value == "FILE" ? path : std::string(value));
    }
    try {
      command->run();
    } catch (const tool::Error& error) {
      require(error.status() == tool::Status::kFailed, "bad input is no wrong usage");
    }
    return;
  }
  require(false, "there is such a command");
}

// Which command an input gets depends on its bytes alone, so that a failure can be repeated.
void run_one_of(std::span<const std::string_view> lines, std::string_view input, const std::string& path) {
  run_command(lines[std::hash<std::string_view>{}(input) % lines.size()], path);
}

constexpr auto kTraceCommands = std::to_array<std::string_view>({
    "report TRACE=FILE",
    "report TRACE=FILE --json --by=stack --fail-if=leaked>1K",
    "report TRACE=FILE --by=size --from=1ms",
    "report TRACE=FILE --tree=top-down --until=2ms",
    "report TRACE=FILE --tree=bottom-up --filter=a --owner=e",
    "diff BASE=FILE --steps=0,1",
    "blocks TRACE=FILE",
    "blocks TRACE=FILE --id=3 --json",
    "blocks TRACE=FILE --address=1000",
    "symbolize TRACE=FILE --output=/dev/null",
    "export TRACE=FILE --output=/dev/null --format=html",
    "export TRACE=FILE --output=/dev/null --format=folded",
    "export TRACE=FILE --output=/dev/null --format=pprof",
    "export TRACE=FILE --output=/dev/null --format=massif",
    "export TRACE=FILE --output=/dev/null --format=perfetto --filter=a",
    "export TRACE=FILE --output=/dev/null --format=csv --by=time",
});

constexpr auto kDumpCommands = std::to_array<std::string_view>({
    "graph DUMP=FILE",
    "graph DUMP=FILE DUMP=FILE --json",
    "graph DUMP=FILE --list",
    "graph DUMP=FILE --base-at=0",
    "graph DUMP=FILE --base=FILE --at=1ms --json",
});

constexpr auto kSnapshotCommands = std::to_array<std::string_view>({
    "retained SNAPSHOT=FILE",
    "retained SNAPSHOT=FILE --all --json",
    "retained SNAPSHOT=FILE --base=FILE",
    "retained SNAPSHOT=FILE --path=pair",
    "retained SNAPSHOT=FILE --type=pair --json",
});

// The nodes that retaining edges lead to from the root, if `removed` were not there.
std::vector<bool> reached_without(const tool::HeapGraph& graph, tool::NodeIndex removed) {
  std::vector<bool> is_reached(graph.node_count());
  for (std::vector<tool::NodeIndex> pending{tool::HeapGraph::kRoot}; !pending.empty();) {
    const tool::NodeIndex node = pending.back();
    pending.pop_back();
    if (node == removed || is_reached[node]) continue;
    is_reached[node] = true;
    for (tool::EdgeIndex edge = graph.first_edges[node]; edge < graph.first_edges[node + 1]; ++edge) {
      if (graph.retains(node, edge)) pending.push_back(graph.targets[edge]);
    }
  }
  return is_reached;
}

void check_dominators(const tool::HeapGraph& graph) {
  const tool::DominatorTree tree(graph);
  const std::vector<bool> before = reached_without(graph, graph.node_count());
  for (tool::NodeIndex removed = 0; removed < std::min(graph.node_count(), 16U); ++removed) {
    if (!before[removed]) continue;
    const std::vector<bool> after = reached_without(graph, removed);
    const tool::DominatorTree::Place first = tree.place_of(removed);
    for (tool::NodeIndex node = 0; node < graph.node_count(); ++node) {
      const bool is_dominated = first <= tree.place_of(node) && tree.place_of(node) < tree.end_of(first);
      require(!before[node] || is_dominated == !after[node], "a node dominates what is lost without it");
    }
  }
}

// What is known of any trace with single blocks.
void check_totals(const tool::Profile& profile) {
  const tool::Costs& total = profile.total;
  const std::int64_t left = total.leaked + total.suppressed + total.uncollected;
  require(0 <= left && left <= total.peak && total.peak <= total.bytes, "left <= peak <= allocated");
  require(total.temporary + total.leaked_blocks <= total.allocations, "no block is both temporary and leaked");
}

// The same pattern, for the C library's matcher.
std::string as_glob(std::string_view pattern) {
  std::string glob = pattern.starts_with('^') ? "" : "*";
  pattern.remove_prefix(glob.empty() ? 1 : 0);
  const bool at_end = pattern.ends_with('$');
  for (const char letter : pattern.substr(0, pattern.size() - (at_end ? 1 : 0))) {
    glob.append(letter == '*' ? "" : "\\").push_back(letter);
  }
  return at_end ? glob : glob + '*';
}

// Empty if the file is refused.
std::vector<std::string> patterns_in(std::string_view text) {
  std::vector<tool::Suppression> rules;
  try {
    tool::add_suppression_file(rules, write_scratch("rules", text));
  } catch (const tool::Error&) {
    return {};
  }
  std::vector<std::string> patterns(rules.size());
  std::ranges::transform(rules, patterns.begin(), &tool::Suppression::pattern);
  return patterns;
}

}  // namespace

void trace_file(std::string_view input) {
  const std::string path = write_scratch("trace", input);
  try {
    const tool::Profile profile = tool::load_profile(path, {.read = {.symbols = {.sysroot = scratch_path("empty")}}});
    const tool::Run& run = profile.trace.run;
    if (!run.is_aggregate) check_totals(profile);
    // A sample would become up to a billion lines.
    if (run.sample_bytes == 0) run_command("export TRACE=FILE --output=/dev/null --format=heaptrack", path);
  } catch (const tool::Error& error) {
    return require(std::string_view(error.what()).starts_with(path), "an error names the file");
  }
  run_one_of(kTraceCommands, input, path);
}

std::string mutated_trace(std::string_view file, std::size_t most_bytes, unsigned seed) {
  std::vector<std::string> contents;
  try {
    trace::Chunks chunks([&file](char* into, std::size_t room) {
      const std::size_t bytes = file.copy(into, room);
      file.remove_prefix(bytes);
      return bytes;
    });
    while (chunks.try_advance()) contents.emplace_back(chunks.records());
  } catch (const trace::Damage&) {  // NOLINT(bugprone-empty-catch): the chunks before the damage will do.
  }
  if (contents.empty()) return {};
  std::string& records = contents[seed % contents.size()];
  records = mutated(records, 4 * most_bytes);

  std::string result = trace::Encoder::file_header();
  for (const std::string& chunk : contents) {
    std::string packed(ZSTD_compressBound(chunk.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), chunk.data(), chunk.size(), 1));
    trace::ChunkHeader header{static_cast<std::uint32_t>(packed.size()), static_cast<std::uint32_t>(chunk.size()), 0};
    header.check = header.right_check();
    result.append(reinterpret_cast<const char*>(&header), sizeof header).append(packed);
  }
  return result;
}

tool::Moment read_dump(std::string_view bytes) {
  tool::Moment moment;
  moment.read({"the dump", bytes});
  return moment;
}

void dump(std::string_view input) {
  try {
    const tool::Moment moment = read_dump(input);
    const graph::Graph merged = moment.merge();
    require(merged[0].size == merged[0].effective, "the root shares with nothing");
    if (merged.problems().listed.empty()) {  // New process ids can change which edge of a cycle is dropped.
      require(read_dump(moment.encode(merged)).merge()[0].size == merged[0].size, "a merged dump reads back");
    }
  } catch (const tool::Error&) {
    return;
  }
  run_one_of(kDumpCommands, input, write_scratch("dump", input));
}

void snapshot(std::string_view input) {
  try {
    check_dominators(tool::read_snapshot({"snapshot", input}));
  } catch (const tool::Error&) {
    return;
  }
  run_one_of(kSnapshotCommands, input, write_scratch("snapshot", input));
}

void suppressions(std::string_view input) {
  const std::vector<std::string> patterns = patterns_in(input);
  const auto is_ascii = [](unsigned char byte) { return byte != 0 && byte < 0x80; };
  if (!std::ranges::all_of(input, is_ascii)) return;

  std::string from_windows = "\xEF\xBB\xBF";
  for (const char letter : input) from_windows.append(letter == '\n' ? " \r" : "").push_back(letter);
  require(patterns_in(from_windows) == patterns, "a BOM, CRLF and spaces at the ends of lines change no rule");

  const auto some = std::span(patterns).first(std::min<std::size_t>(patterns.size(), 8));
  for (const std::string& pattern : some) {
    for (const std::string& name : some) {
      const bool expected = pattern == name || fnmatch(as_glob(pattern).c_str(), name.c_str(), 0) == 0;
      require(tool::matches(pattern, name) == expected, "a pattern matches what fnmatch does");
    }
  }
}

}  // namespace tally::fuzz
