// `tally graph`, which prints, merges and compares the dumps of `--mem-dump`.
#include <algorithm>

#include "commands/command.h"
#include "graph/views.h"
#include "io/input_file.h"
#include "io/replacing_file.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

class GraphCommand final : public Command {
 public:
  void describe(Usage& usage) override {
    usage.name = "graph";
    usage.summary = "Print the memory graph of a dump, merge those of several processes, or compare two";
    usage.examples = R"(  tally graph app.pftrace                      where the memory was at the end
  tally graph app.pftrace --at 2s              and after two seconds; --list gives the times
  tally graph app.pftrace --base-at 2s         what has changed since
  tally graph new.pftrace --base old.pftrace   what has changed from one run to another
  tally graph worker-*.pftrace                 all processes, with what they share counted once)";
    Option& dumps = usage.list("DUMP", "", "Files from --mem-dump; - is standard input", paths_);
    dumps.is_required = dumps.takes_many = true;
    usage.time("--at", "The last snapshots by this time after the first (default: the last of all)", at_);
    usage.flag("--list", "List the snapshots", wants_list_);
    usage.flag("--json", "Print JSON, with every node", as_json_);
    usage.count("-n,--top", "The children of each node (default: 12), or the changes (default: 20)", top_);
    usage.count("--depth", "The levels of the tree (default: all)", depth_);
    usage.text("-o,--output", "FILE", "Write the merged snapshot for Perfetto, and print nothing", output_);

    usage.group("Comparing");
    usage.list("--base", "DUMP", "Show the changes from this dump; repeat it for several processes", base_paths_);
    usage.time("--base-at", "As --at, for the base. Alone, it compares a dump with its own past", base_at_);
  }

  Status run() override {
    const bool compares = !base_paths_.empty() || base_at_ != kLast;
    if (int{compares} + int{wants_list_} + int{!output_.empty()} > 1) {
      wrong_usage("give only one of --list, --output and a base to compare with");
    }
    if (wants_list_ && at_ != kLast) wrong_usage("--list shows all times, so it takes no --at");
    if (!output_.empty() && as_json_) wrong_usage("--output writes Perfetto's format, not JSON");
    for (const std::string& path : paths_) require_other_file(output_, path, "dump");
    const std::string text = compares ? compare() : wants_list_ ? list() : show();
    std::fwrite(text.data(), 1, text.size(), stdout);
    return Status::kDone;
  }

 private:
  static constexpr std::uint64_t kLast = UINT64_MAX;

  static std::optional<std::uint64_t> earliest_snapshot(const std::vector<std::string>& paths) {
    std::optional<std::uint64_t> earliest;
    for (const std::string& path : paths) {
      require_rereadable(path, "a time in several dumps");
      InputFile file(path);
      for (const ProcessDump& dump : DumpReader(file).next()) {
        earliest = std::min(earliest.value_or(dump.time_ns), dump.time_ns);
      }
    }
    return earliest;
  }

  static Moment load(const std::vector<std::string>& paths, std::uint64_t at,
                     const std::function<void(const ProcessDump&)>& see = {}) {
    Moment moment;
    if (at != kLast) moment = Moment(at, paths.size() > 1 ? earliest_snapshot(paths) : std::nullopt);
    for (const std::string& path : paths) moment.read(InputFile(path), see);
    return moment;
  }

  static void warn_of_gaps(const Moment& moment) {
    for (const std::string& gap : moment.gaps()) warn(gap);
  }

  [[nodiscard]] graph::TreeBounds bounds(std::size_t usual_top) const {
    return {.children = top_ != 0 ? top_ : usual_top, .depth = depth_ != 0 ? depth_ : SIZE_MAX};
  }

  [[nodiscard]] std::string show() const {
    const Moment moment = load(paths_, at_);
    warn_of_gaps(moment);
    const graph::Graph merged = moment.merge();
    if (output_.empty()) {
      return as_json_ ? graph_json(moment, merged) : graph_text(moment, merged, bounds(graph::TreeBounds().children));
    }
    for (const std::string& problem : merged.problems().lines()) warn(problem);
    ReplacingFile file(output_);
    file.write(moment.encode(merged));
    file.commit();
    return "";
  }

  [[nodiscard]] std::string compare() const {
    constexpr std::size_t kUsualChanges = 20;
    if (base_paths_.empty()) {
      for (const std::string& path : paths_) require_rereadable(path, "--base-at");
    }
    const Moment base = load(base_paths_.empty() ? paths_ : base_paths_, base_at_);
    const Moment now = load(paths_, at_);
    if (!base_paths_.empty()) warn_of_gaps(base);
    warn_of_gaps(now);
    if (base.least_detail() != now.least_detail()) {
      warn(fmt::format("the base is {} and the new dump {}, so some nodes are in only one of them",
                       tally_detail_name(base.least_detail()), tally_detail_name(now.least_detail())));
    }
    return as_json_ ? graph_changes_json(base, now) : graph_changes_text(base, now, bounds(kUsualChanges));
  }

  [[nodiscard]] std::string list() const {
    std::vector<ListedSnapshot> snapshots;
    const Moment moment = load(paths_, kLast, [&](const ProcessDump& dump) {
      const graph::Graph alone(dump.outline);
      snapshots.push_back({dump.time_ns, dump.pid, dump.detail, alone[graph::kRoot].size, alone.nodes().size() - 1});
    });
    warn_of_gaps(moment);
    std::ranges::stable_sort(snapshots, {}, &ListedSnapshot::time_ns);
    return as_json_ ? snapshot_list_json(moment, snapshots) : snapshot_list_text(moment, snapshots);
  }

  std::vector<std::string> paths_, base_paths_;
  std::string output_;
  std::uint64_t at_ = kLast, base_at_ = kLast;
  std::uint64_t top_ = 0, depth_ = 0;
  bool wants_list_ = false;
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_graph_command() { return std::make_unique<GraphCommand>(); }

}  // namespace tally::tool
