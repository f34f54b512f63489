#include "views/block_survey.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/terminal.h"
#include "stats/text.h"
#include "views/common.h"

namespace tally::tool {
namespace {

using Cells = std::vector<std::string>;

// `obstacle` says why the trace cannot answer, if it cannot.
template <class Item>
void print_part(std::string_view heading, const std::optional<std::vector<Item>>& items, std::string_view obstacle,
                Cells heads, const auto& cells_of) {
  if (!items) return;
  print_heading(heading);
  if (!obstacle.empty()) return fmt::print("  unknown: {}\n", obstacle);
  if (items->empty()) return fmt::print("  none\n");
  TextTable table;
  table.add(std::move(heads));
  for (const Item& item : *items) table.add(cells_of(item));
  table.print();
}

}  // namespace

void print_text(const BlockSurvey& survey) {
  const Run& run = survey.trace.run;
  const Figures figures{run.sample_bytes != 0};
  const auto site = [&](PlaceId place) { return place_text(survey.places[place]); };
  const std::string_view no_blocks = run.has_blocks()   ? ""
                                     : run.is_aggregate ? "an aggregate trace has no single blocks"
                                                        : "heaptrack does not record single blocks";
  const auto unless = [&](bool is_possible, std::string_view obstacle) {
    return no_blocks.empty() && !is_possible ? obstacle : no_blocks;
  };
  const std::string_view no_steps = unless(run.steps != 0, "the program marks no steps");
  print_run("Trace", survey.path, run);

  print_part("Sites that grow step after step", survey.growing, no_steps,
             {"each step", "from", "to", "in steps", "site"}, [&](const Growing& growing) {
               const auto &first = growing.points.front(), &last = growing.points.back();
               return Cells{Figures{figures.is_estimate, true}.bytes(growing.growth_per_step()),
                            figures.bytes(first.bytes), figures.bytes(last.bytes),
                            fmt::format("{}-{}", first.step, last.step), site(growing.site)};
             });
  print_part("Blocks that outlive their step", survey.outliving, no_steps,
             {"bytes", "blocks", "never freed", "largest id", "site"}, [&](const Outliving& sum) {
               return Cells{figures.bytes(sum.bytes), figures.count(sum.blocks), figures.bytes(sum.never_freed),
                            std::to_string(sum.example), site(sum.site)};
             });
  print_part("Waste: memory held while not in use", survey.waste,
             unless(survey.has_accesses, "the program reports no accesses"),
             {"bytes x time", "bytes", "blocks", "kind", "worst id", "site"}, [&](const Waste& waste) {
               const auto product = static_cast<std::int64_t>(std::min(waste.byte_seconds, 0x1p62));
               return Cells{figures.bytes(product) + " s", figures.bytes(waste.bytes),
                            figures.count(waste.blocks),   std::string(kWasteNames[index_of(waste.kind)]),
                            std::to_string(waste.example), site(waste.site)};
             });
  print_part("Usage by owner", survey.owners, "", {"allocated", "blocks", "at the peak", "leaked", "owner"},
             [&](const Branch& branch) {
               const NameId label = survey.trace.owners[branch.owner()].label;
               return Cells{figures.bytes(branch.costs.bytes), figures.count(branch.costs.allocations),
                            figures.bytes(branch.costs.peak), figures.bytes(branch.costs.leaked),
                            fmt::format("{:{}}{}", "", 2 * branch.depth,
                                        branch.subject != 0 ? survey.trace.names[label] : "(none)")};
             });
  print_part("The largest block that each site still held at the end", survey.largest, no_blocks,
             {"size", "id", "address", "born", "site"}, [&](const BlockSurvey::Remaining& remaining) {
               const BlockEvent& block = remaining.block;
               return Cells{human_bytes(block.size), std::to_string(block.id), fmt::format("{:#x}", block.address),
                            human_time(block.born), site(remaining.site)};
             });
}

void print_json(const BlockSurvey& survey) {
  JsonWriter json(stdout);
  const auto write_sites = [&](std::string_view name, const auto& items, const auto& write) {
    if (!items) return;
    write_objects(json, name, *items, [&](const auto& item) {
      write_place(json, survey.places[item.site]);
      write(item);
    });
  };
  const auto write_sum = [&](const auto& sum) {
    json.key("blocks").value(sum.blocks);
    json.key("bytes").value(sum.bytes);
    json.key("example_id").value(sum.example);
  };
  json.object([&] {
    write_format(json, "tally-blocks");
    write_run(json, survey.trace.run);
    json.key("has_accesses").value(survey.has_accesses);
    write_sites("growing", survey.growing, [&](const Growing& growing) {
      json.key("bytes_per_step").value(growing.growth_per_step());
      write_objects(json, "held", growing.points, [&](const Growing::Point& point) {
        json.key("step").value(point.step);
        json.key("bytes").value(point.bytes);
      });
    });
    write_sites("outliving", survey.outliving, [&](const Outliving& sum) {
      write_sum(sum);
      json.key("never_freed_bytes").value(sum.never_freed);
    });
    write_sites("waste", survey.waste, [&](const Waste& waste) {
      json.key("kind").value(kWasteNames[index_of(waste.kind)]);
      json.key("byte_seconds").value(waste.byte_seconds);
      write_sum(waste);
    });
    write_sites("largest", survey.largest, [&](const BlockSurvey::Remaining& remaining) {
      json.key("id").value(remaining.block.id);
      json.key("size").value(remaining.block.size);
      json.key("address").value(fmt::format("{:#x}", remaining.block.address));
      json.key("born_ns").value(remaining.block.born);
    });
    if (!survey.owners) return;
    write_objects(json, "owners", *survey.owners, [&](const Branch& branch) {
      json.key("depth").value(branch.depth);
      json.key("name").value(survey.trace.owner_path(branch.owner()));
      write_costs(json, branch.costs);
    });
  });
}

}  // namespace tally::tool
