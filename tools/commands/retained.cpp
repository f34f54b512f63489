#include "commands/command.h"
#include "retained/findings.h"
#include "retained/snapshot_reader.h"

namespace tally::tool {
namespace {

class RetainedCommand final : public Command {
 public:
  void describe(Usage& usage) override {
    usage.name = "retained";
    usage.summary = "Say what keeps the memory in a heap snapshot alive, and what grew since another";
    usage.examples = R"(  tally-scheme --mem-snapshot=app.heapsnapshot app.scm         at out-of-memory, or the end
  tally retained app.heapsnapshot                              the holders, types and objects
  tally retained app.heapsnapshot --path session --path @4711  how a root reaches them
  tally retained later.heapsnapshot --base early.heapsnapshot  what grew)";
    usage.argument("SNAPSHOT", "Tally's, Node's or Chrome's; - is standard input", path_);
    usage.text("--base", "SNAPSHOT", "Show what has changed since this one", base_path_);
    usage.list("--path", "TYPE|@ID", "Show the shortest path to an object, or to a type's nearest", query_.path_ends);
    usage.text("--type", "TYPE", "List only this type's objects", query_.type);
    usage.count("-n,--top", "The entries in each list (default: 10; in JSON, all types and 100 objects)", top_);
    usage.flag("--all", "List every type and object, the links of lists and trees too", query_.with_links);
    usage.flag("--json", "Write JSON", as_json_);
  }

  Status run() override {
    if (int{!base_path_.empty()} + int{!query_.path_ends.empty()} + int{!query_.type.empty()} > 1) {
      wrong_usage("give only one of --base, --path and --type");
    }
    if (path_ == "-" && base_path_ == "-") wrong_usage("only one of the snapshots can be standard input");
    if (top_ != 0) {
      query_.most_types = query_.most_objects = top_;
    } else if (query_.with_links || as_json_) {
      query_.most_types = SIZE_MAX;
      query_.most_objects = query_.with_links ? SIZE_MAX : 100;
    }
    std::optional<HeapBaseline> base;
    if (!base_path_.empty()) query_.base = &base.emplace(Retention(read_snapshot(InputFile(base_path_))));
    const Retention retention(read_snapshot(InputFile(path_)));
    const RetainedFindings findings(retention, query_);
    if (as_json_) {
      write_findings(findings, stdout);
    } else {
      print_findings(findings, path_, base_path_);
    }
    return Status::kDone;
  }

 private:
  std::string path_, base_path_;
  RetainedQuery query_;
  std::uint64_t top_ = 0;
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_retained_command() { return std::make_unique<RetainedCommand>(); }

}  // namespace tally::tool
