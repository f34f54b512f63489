#include <algorithm>
#include <charconv>
#include <map>

#include "api/options_values.h"
#include "commands/shared_options.h"
#include "io/input_file.h"
#include "io/terminal.h"
#include "stats/text.h"
#include "views/block_survey.h"
#include "views/history.h"

namespace tally::tool {
namespace {

constexpr Nanoseconds kEndOfTime = std::numeric_limits<Nanoseconds>::max();

std::uint64_t parse_address(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with("0x") || text.starts_with("0X") ? 2 : 0);
  std::uint64_t address = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), address, 16);
  if (error != std::errc() || stop != digits.end()) wrong_usage("'{}' is not an address such as 0x7f3a10", text);
  return address;
}

template <class Item>
std::vector<Item> ranked(const std::vector<Item>& items, std::size_t limit, const auto& amount_of) {
  std::vector<std::int64_t> amounts(items.size());
  std::ranges::transform(items, amounts.begin(), amount_of);
  std::vector<Item> best;
  for (const std::uint32_t index : largest(amounts, limit)) best.push_back(items[index]);
  return best;
}

std::vector<BlockSurvey::Remaining> largest_of_each_site(const LargestRemaining& remaining, const SiteMap& map) {
  std::map<PlaceId, BlockEvent> by_site;
  for (const BlockEvent& block : remaining.blocks) {
    if (block.id == 0 || !map.passes[index_of(block.origin)]) continue;
    BlockEvent& largest = by_site[map.sites[block.origin]];
    if (largest.id == 0 || block.size > largest.size) largest = block;
  }
  std::vector<BlockSurvey::Remaining> sites;
  sites.reserve(by_site.size());
  for (const auto& [site, block] : by_site) sites.push_back({site, block});
  return sites;
}

class BlocksCommand final : public Command {
 public:
  void describe(Usage& usage) override {
    usage.name = "blocks";
    usage.summary = "Follow one block, or show growth over steps, waste and owners";
    usage.examples =
        R"(  tally blocks app.trace                              growth, waste, owners and the largest blocks
  tally blocks app.trace --growth --warm-up 10        what keeps growing after the tenth step
  tally blocks app.trace --id 4711                    one block's history
  tally blocks app.trace --address 0x7f3a10 --at 2s   the same for the block that held an address)";
    add_trace_argument(usage, path_);
    usage.flag("--json", "Print JSON", as_json_);
    usage.count("-n,--top", "The entries in each list (default: 10, or all in JSON), or the events of a history", top_);

    usage.group("The history of one block");
    usage.add("--id", "N", "The block with this id", [this](const std::string& text) {
      id_ = parse_count(text, 1, ~std::uint64_t{0});
      if (!id_) wrong_usage("'{}' is not a block's id, which counts from 1", text);
    });
    usage.add("--address", "HEX", "The block that holds this address",
              [this](const std::string& text) { address_ = parse_address(text); });
    usage.time("--at", "When it held the address (default: the last block that did)", at_);

    usage.group("A survey of all blocks (default: every part)");
    usage.flag("--growth", "Sites that grow step after step, and blocks that outlive their step", wants_growth_);
    usage.flag("--waste", "Blocks allocated early, freed late, long idle or never used", wants_waste_);
    usage.flag("--owners", "Usage by owner, as a tree", wants_owners_);
    usage.flag("--largest", "The largest blocks still held at the end", wants_largest_);
    usage.count("--warm-up", "Steps whose blocks may stay (default: 1)", steps_.warm_up);
    usage.count("--grace", "Further steps that a block may live (default: 0)", steps_.grace);
    usage.time("--gap", "A wait this long is waste (default: 10ms)", waste_.gap);
    usage.count("--idle-events", "So is a wait of more events between two accesses (default: 3000)",
                waste_.idle_events);
    usage.flag("--all-types", "Also count types with no access events as never used", waste_.all_types);
    add_profile_options(usage, options_);
    add_stack_options(usage, stacks_);
  }

  Status run() override {
    if (id_ && address_) wrong_usage("give --id or --address, not both");
    if (at_ != kEndOfTime && !address_) wrong_usage("--at needs --address; --until ends the trace early");
    if (id_ || address_) {
      options_.read.all_pools = true;
      show_histories(id_ ? std::vector{*id_} : find_holders(*address_));
    } else {
      show_survey();
    }
    return Status::kDone;
  }

 private:
  void require_blocks(const Run& run) const {
    if (run.has_blocks()) return;
    fail("{} has no single blocks: {}", path_,
         run.is_aggregate ? "it is an aggregate trace" : "heaptrack does not keep their addresses");
  }

  [[nodiscard]] std::vector<std::uint64_t> find_holders(std::uint64_t address) const {
    require_rereadable(path_, "--address");
    AddressFinder finder(address, at_);
    ReadOptions options = options_.read;
    options.is_repeat = true;
    const Run run = read_trace(path_, options, {&finder}).run;
    require_blocks(run);
    if (!finder.holders().empty()) return finder.holders();
    const std::optional<BlockEvent>& left = finder.last_departure();
    if (left && at_ == kEndOfTime) return {left->id};
    if (left) {
      fail("no block held {:#x} at {}; block {} did until {}", address, human_time(at_), left->id,
           human_time(left->time));
    }
    fail("no block held {:#x}{}{}", address, at_ != kEndOfTime ? " by " + human_time(at_) : "",
         run.sample_bytes != 0 ? "; the trace has only samples, so record with --mem-trace-sample=0" : "");
  }

  void show_histories(const std::vector<std::uint64_t>& ids) const {
    constexpr std::uint64_t kUsualEvents = 100;
    HistoryKeeper keeper(ids, top_ != 0 ? top_ : kUsualEvents);
    const Trace trace = read_trace(path_, options_.read, {&keeper});
    require_blocks(trace.run);
    for (const HistoryKeeper::History& history : keeper.histories()) {
      if (history.first.empty()) fail("{} has no block {}", path_, history.id);
    }
    print_histories(trace, keeper.histories(), stacks_, as_json_);
  }

  void show_survey() {
    if (!(wants_growth_ || wants_waste_ || wants_owners_ || wants_largest_)) {
      wants_growth_ = wants_waste_ = wants_owners_ = wants_largest_ = true;
    }
    StepGrowth growth(steps_);
    WasteFinder waste(waste_);
    LargestRemaining remaining;
    std::vector<Listener*> listeners;
    if (wants_growth_) listeners.push_back(&growth);
    if (wants_waste_) listeners.push_back(&waste);
    if (wants_largest_) listeners.push_back(&remaining);
    const Profile profile = load_profile(path_, options_, listeners);

    Places places(stacks_);
    const StackWalker walker(places, profile.trace);
    SiteMap map{.passes = options_.filter.apply(profile.trace)};
    for (const Origin& origin : profile.trace.origins) map.sites.add(walker.site(origin.stack));
    // What the user has accepted as a known leak is no finding.
    SiteMap unsuppressed = map;
    for (const OriginId origin : profile.costs.ids()) {
      if (profile.costs[origin].suppressed != 0) unsuppressed.passes[index_of(origin)] = false;
    }

    const std::size_t top = top_ != 0 ? top_ : as_json_ ? ~std::size_t{0} : 10;
    BlockSurvey survey{path_, profile.trace, places};
    if (wants_growth_) {
      survey.growing = ranked(growth.growing(unsuppressed), top, &Growing::growth);
      survey.outliving = ranked(growth.outliving(unsuppressed), top, &Outliving::bytes);
    }
    if (wants_waste_) {
      survey.waste = waste.ranked(profile.trace, map);
      survey.waste->resize(std::min(survey.waste->size(), top));
      survey.has_accesses = waste.saw_accesses();
    }
    const CostKind& bytes = cost_kind("bytes");
    if (wants_owners_) survey.owners = outline(owner_tree(profile, {.kinds = {&bytes}}), bytes);
    if (wants_largest_) {
      survey.largest = ranked(largest_of_each_site(remaining, unsuppressed), top,
                              [](const BlockSurvey::Remaining& entry) { return entry.block.size; });
    }
    as_json_ ? print_json(survey) : print_text(survey);
  }

  std::string path_;
  ProfileOptions options_;
  StackOptions stacks_;
  StepOptions steps_;
  WasteOptions waste_;
  std::optional<std::uint64_t> id_;
  std::optional<std::uint64_t> address_;
  Nanoseconds at_ = kEndOfTime;
  std::uint64_t top_ = 0;
  bool as_json_ = false;
  bool wants_growth_ = false;
  bool wants_waste_ = false;
  bool wants_owners_ = false;
  bool wants_largest_ = false;
};

}  // namespace

std::unique_ptr<Command> make_blocks_command() { return std::make_unique<BlocksCommand>(); }

}  // namespace tally::tool
