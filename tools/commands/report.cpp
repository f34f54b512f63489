// `tally report` and `tally diff`, which show one profile, or one less another, in the same ways.
#include "views/report.h"

#include <algorithm>
#include <charconv>

#include "commands/shared_options.h"
#include "io/input_file.h"
#include "io/terminal.h"
#include "stats/text.h"

namespace tally::tool {
namespace {

double parse_percentage(const std::string& text) {
  double percent = -1;
  const char* end = text.data() + text.size() - (text.ends_with('%') ? 1 : 0);
  if (std::from_chars(text.data(), end, percent).ptr != end || !(percent >= 0 && percent <= 100)) {
    wrong_usage("'{}' is not a percentage from 0 to 100", text);
  }
  return percent / 100;
}

// "step 3 of app.trace".
std::string subject_of(const std::string& path, const ReadOptions& options) {
  const Window& window = options.window;
  std::string parts;
  const auto add = [&](bool applies, const std::string& part) {
    if (applies) parts.append(parts.empty() ? "" : " ").append(part);
  };
  add(!options.pool.empty(), fmt::format("in pool {}", options.pool));
  add(window.from != Window{}.from, fmt::format("from {}", human_time(window.from)));
  add(window.to != Window{}.to, fmt::format("up to {}", human_time(window.to)));
  add(window.last_step != Window{}.last_step,
      window.first_step == window.last_step ? fmt::format("in step {}", window.first_step)
                                            : fmt::format("in steps {} to {}", window.first_step, window.last_step));
  return parts.empty() ? path : fmt::format("{}, blocks allocated {}", path, parts);
}

class ProfileCommand : public Command {
 protected:
  void describe_views(Usage& usage, bool has_base) {
    usage.flag("--json", "Print JSON, with every site and every cost", view_.as_json);
    usage.add("--fail-if", "BUDGET",
              has_base ? "Exit with 3 if a change exceeds it: 'leaked>1M', 'peak>10%'"
                       : "Exit with 3 if it holds: 'leaked>1M', 'allocations>2k', 'rss>1G'",
              [this, has_base](const std::string& text) { view_.budgets.emplace_back(text, has_base); });

    usage.group("What to show");
    usage.add("--cost", "COST", "Only this: leaked, peak, bytes, allocations, temporary, copied, survived, uncollected",
              [this](const std::string& name) { view_.costs.push_back(&cost_kind(name)); });
    usage.choice("--by", {"site", "stack", "type", "space", "owner", "thread", "size"},
                 "What to group by (default: site, which merges all stacks that end at one line)", view_.by);
    usage.choice("--tree", {"top-down", "bottom-up"}, "Show a tree of callees, or of callers", view_.tree);
    usage.count("-n,--top", "The entries in each list", view_.top);
    usage.count("--depth", "The frames of each stack, or the levels of a tree", view_.depth);
    usage.add("--threshold", "PERCENT", "Hide the smaller branches of a tree (default: 1)",
              [this](const std::string& text) { view_.least_share = parse_percentage(text); });
    add_profile_options(usage, options_);
    add_stack_options(usage, stacks_);
  }

  struct Side {
    Profile profile;
    SizeHistogram::Counts sizes;
    std::string subject;
  };

  [[nodiscard]] Side load(const std::string& path, const ProfileOptions& options, Timeline* timeline = nullptr) const {
    if (!view_.tree.empty() && view_.by != "site") wrong_usage("--tree shows call stacks, so it takes no --by");
    SizeHistogram histogram(options.filter);
    std::vector<Listener*> listeners;
    if (view_.by == "size") listeners.push_back(&histogram);
    if (timeline != nullptr) listeners.push_back(timeline);
    return {load_profile(path, options, listeners), histogram.counts(), subject_of(path, options.read)};
  }

  [[nodiscard]] Status show(Side side, const Side* base_side, const Timeline* timeline) const {
    const Profile* base = base_side != nullptr ? &base_side->profile : nullptr;
    if (base_side != nullptr) subtract(side.sizes, base_side->sizes);
    const Breakdown breakdown(stacks_, side.profile, base);
    const Report report{view_,
                        side.profile,
                        base,
                        breakdown,
                        side.sizes,
                        timeline,
                        options_.filter != Filter{},
                        side.subject,
                        base_side != nullptr ? base_side->subject : ""};
    for (const CostKind* cost : view_.costs) {
      if (!report.knows(*cost)) {
        fail("a sampled trace does not show which allocations are temporary; record with --mem-trace-sample=0");
      }
    }
    std::vector<std::string> excesses;
    for (const Budget& budget : view_.budgets) {
      const std::int64_t value = budget.value(side.profile, base);
      if (!budget.is_exceeded(side.profile, base)) continue;
      excesses.push_back(fmt::format("over budget: '{}' holds, with {}{}", budget.text(),
                                     base != nullptr ? "a change of " : "",
                                     budget.is_bytes() ? counted(value, "byte") : count_text(value)));
    }

    view_.as_json ? print_json(report) : print_text(report);
    for (const std::string& excess : excesses) warn(excess);
    if (!excesses.empty()) return Status::kOverBudget;
    check_doubts(side.profile, base);
    return Status::kDone;
  }

  // A run with no full collection leaks nothing, and must not pass for a clean one.
  void check_doubts(const Profile& profile, const Profile* base) const {
    const auto has_uncollected = [](const Budget& budget) { return budget.is_on(&Costs::uncollected); };
    const bool is_settled = std::ranges::any_of(view_.budgets, has_uncollected);
    for (const Budget& budget : view_.budgets) {
      if (budget.is_finer_than_samples(profile, base)) {
        warn(fmt::format("'{}' may hold: samples can miss that much; record with --mem-trace-sample=0", budget.text()));
      }
      if (is_settled || !budget.is_in_doubt(profile, base)) continue;
      const std::string doubt =
          fmt::format("no full collection has judged {}; end the run with one, or budget 'uncollected' too",
                      bytes_text(profile.selected.uncollected));
      if (profile.trace.run.full_collections == 0) fail("'{}' cannot be judged: {}", budget.text(), doubt);
      warn(fmt::format("'{}' may hold: {}", budget.text(), doubt));
    }
  }

  ProfileOptions options_;
  StackOptions stacks_;
  ReportOptions view_;
};

class ReportCommand final : public ProfileCommand {
 public:
  void describe(Usage& usage) override {
    usage.name = "report";
    usage.summary = "Show which lines leak, hold and allocate the most";
    usage.examples = R"(  tally report app.trace                          an overview, with the likely cause first
  tally report app.trace --cost peak --by stack   whole stacks of what was held at the peak
  tally report app.trace --tree top-down          the same as a call tree
  tally report app.trace --from 10s --by type     what was allocated after start-up, by type
  tally report app.zst --skip xmalloc             charge the callers of a wrapper
  tally report app.zst --suppressions known.txt --fail-if 'leaked>0')";
    add_trace_argument(usage, path_);
    describe_views(usage, false);
  }

  Status run() override {
    Timeline timeline;
    Timeline* const wanted = view_.as_json ? nullptr : &timeline;
    return show(load(path_, options_, wanted), nullptr, wanted);
  }

 private:
  std::string path_;
};

class DiffCommand final : public ProfileCommand {
 public:
  void describe(Usage& usage) override {
    usage.name = "diff";
    usage.summary = "Show what changed between two runs, or two steps of one";
    usage.examples = R"(  tally diff before.trace after.trace                      what the second run added
  tally diff before.zst after.zst --fail-if 'peak>10%'     fail a build that needs more memory
  tally diff before.trace after.trace --no-lines           when the code has moved
  tally diff app.trace --steps 2,50                        the blocks of step 50, less those of step 2)";
    usage.argument("BASE", "The trace to subtract", base_path_);
    usage.text("NEW", "", "The trace to subtract it from; leave it out with --steps", new_path_);
    usage.add("--steps", "A,B", "Compare two steps, or two ranges such as 1-10,91-100",
              [this](const std::string& text) { set_steps(text); });
    describe_views(usage, true);
  }

  Status run() override {
    if (new_path_.empty() && !steps_) wrong_usage("give a second trace, or --steps A,B to compare two steps of one");
    if (new_path_.empty()) new_path_ = base_path_;
    if (new_path_ == base_path_) require_rereadable(new_path_, "comparing a trace with itself");
    const Side base = load(base_path_, options_for(0));
    return show(load(new_path_, options_for(1)), &base, nullptr);
  }

 private:
  void set_steps(std::string_view text) {
    const std::size_t comma = text.find(',');
    if (comma == std::string_view::npos) wrong_usage("'{}' is not two steps, such as 2,50", text);
    steps_.emplace();
    parse_steps(text.substr(0, comma), steps_->front());
    parse_steps(text.substr(comma + 1), steps_->back());
  }

  [[nodiscard]] ProfileOptions options_for(std::size_t side) const {
    ProfileOptions options = options_;
    if (steps_) {
      options.read.window.first_step = (*steps_)[side].first_step;
      options.read.window.last_step = (*steps_)[side].last_step;
    }
    return options;
  }

  std::string base_path_;
  std::string new_path_;
  std::optional<std::array<Window, 2>> steps_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }
std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace tally::tool
