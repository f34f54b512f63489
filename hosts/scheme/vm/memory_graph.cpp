#include "vm/memory_graph.h"

#include <array>
#include <tally/graph.hpp>
#include <utility>

#include "vm/machine.h"

namespace scheme {
namespace {

// In the order of `Table`.
constexpr std::array kTableNodes = {"vm/tables/symbols", "vm/tables/primitives", "vm/tables/builtin-names",
                                    "vm/tables/weak-tables"};
static_assert(kTableNodes.size() == std::to_underlying(Table::kCount));

// The program runs on meanwhile, so this reads only atomics and the graph's own counters.
bool provide_nodes(tally_graph* target, tally_detail detail, void* data) {
  Machine& machine = *static_cast<Machine*>(data);
  const tally::GraphRef graph(target, detail);

  std::uint64_t all_bytes = 0;
  std::uint64_t all_blocks = 0;
  for (std::size_t index = 0; index < kTableNodes.size(); ++index) {
    const TableMemory& table = *machine.heap.tables(static_cast<Table>(index));
    const std::uint64_t bytes = table.bytes();
    const std::uint64_t blocks = table.blocks();
    all_bytes += bytes;
    all_blocks += blocks;
    if (detail == TALLY_DETAIL_BACKGROUND) continue;
    graph.add(kTableNodes[index]).size(bytes).objects(blocks).part_of("tally/internal");
  }
  if (detail == TALLY_DETAIL_BACKGROUND) {
    graph.add("vm/tables").size(all_bytes).objects(all_blocks).part_of("tally/internal");
  }

  // Each of these has a space to itself.
  const auto add_whole = [&](const char* name, tally_space space, const char* space_node) {
    const tally_space_stats& usage = graph.stats().spaces[space];
    graph.add(name).size(usage.footprint_bytes).objects(usage.footprint_objects).owns(space_node);
  };
  add_whole("vm/stack", TALLY_SPACE_FRAMES, "tally/frames");
  add_whole("vm/syntax", TALLY_SPACE_COMPILER, "tally/compiler");
  add_whole("vm/open-files", TALLY_SPACE_EXTERNAL, "tally/external");
  return true;
}

}  // namespace

GraphedMachine::GraphedMachine(Machine& machine)
    : heap_(machine.heap.tally()), provider_(tally_provider_add(heap_, "scheme", provide_nodes, &machine)) {
  if (provider_ == nullptr) fail_out_of_memory();
}

GraphedMachine::~GraphedMachine() {
  tally_graph_teardown(heap_);
  tally_provider_remove(heap_, provider_);
}

}  // namespace scheme
