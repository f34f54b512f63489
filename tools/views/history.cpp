#include "views/history.h"

#include <fmt/core.h>

#include "io/terminal.h"
#include "stats/text.h"
#include "views/common.h"

namespace tally::tool {
namespace {

using Entry = HistoryKeeper::Entry;
using History = HistoryKeeper::History;
using Kind = BlockEvent::Kind;

struct Wording {
  std::string_view json_name;
  std::string text;
};

Wording describe(const Trace& trace, const BlockEvent& event) {
  switch (event.kind) {
    case Kind::kAllocate:
      return {"allocate", fmt::format("allocated at {:#x}", event.address)};
    case Kind::kMove:
      return {"move", fmt::format("moved to {:#x}", event.address)};
    case Kind::kAccess:
      return {event.is_write ? "write" : "read",
              fmt::format("{} at {:#x}", event.is_write ? "written" : "read", event.address)};
    case Kind::kReassign:
      return {"set_owner", fmt::format("given to owner '{}'", trace.owner_path(trace.origins[event.origin].owner))};
    case Kind::kFree:
      return event.by_collector ? Wording{"collect", "freed by the collector"} : Wording{"free", "freed by the VM"};
    case Kind::kRemain:
      return event.is_unjudged ? Wording{"uncollected", "left at the end, and maybe garbage"}
                               : Wording{"held", "still held at the end"};
  }
  return {};
}

std::array<std::pair<std::string_view, std::string>, 5> labels_of(const Trace& trace, const Origin& origin) {
  return {{{"type", std::string(trace.names[origin.type])},
           {"space", std::string(space_name(origin.space))},
           {"pool", std::string(trace.names[origin.pool])},
           {"owner", trace.owner_path(origin.owner)},
           {"thread", std::string(trace.names[trace.threads[origin.thread]])}}};
}

void print_history(const Trace& trace, const CallTree& tree, NodeId node, const History& history) {
  const BlockEvent& birth = history.first.front().event;
  std::string facts = counted(static_cast<std::int64_t>(birth.size), "byte");
  for (const auto& [name, value] : labels_of(trace, trace.origins[birth.origin])) {
    if (!value.empty()) facts += fmt::format(", {} {}", name, value);
  }
  print_heading(fmt::format("Block {}: {}", history.id, plain(facts)));
  const char* relation = "allocated by";
  for (const PlaceId place : tree.path(node)) {
    fmt::print("  {:>12} {}\n", std::exchange(relation, "from"), plain(tree.places()[place].text()));
  }

  TextTable table;
  table.add({"time", "step", "event"});
  const auto add = [&](const Entry& entry) {
    // In full, since --at must be able to name it.
    table.add({fmt::format("{:.6f} s", static_cast<double>(entry.event.time) * 1e-9), std::to_string(entry.step),
               describe(trace, entry.event).text});
  };
  for (const Entry& entry : history.first) add(entry);
  if (history.omitted != 0) table.add_note(fmt::format("({} more)", human_count(history.omitted)));
  for (const Entry& entry : history.last) add(entry);
  fmt::print("\n");
  table.print();
}

void write_history(JsonWriter& json, const Trace& trace, const CallTree& tree, NodeId node, const History& history) {
  const BlockEvent& birth = history.first.front().event;
  json.key("id").value(history.id);
  json.key("size").value(birth.size);
  for (const auto& [name, value] : labels_of(trace, trace.origins[birth.origin])) json.key(name).value(value);
  write_frames(json, tree, node);
  std::vector<Entry> entries = history.first;
  entries.append_range(history.last);
  write_objects(json, "events", entries, [&](const Entry& entry) {
    json.key("event").value(describe(trace, entry.event).json_name);
    json.key("time_ns").value(entry.event.time);
    json.key("step").value(entry.step);
    json.key("address").value(fmt::format("{:#x}", entry.event.address));
    json.key("owner").value(trace.owner_path(trace.origins[entry.event.origin].owner));
  });
  json.key("omitted_events").value(history.omitted);
}

}  // namespace

void print_histories(const Trace& trace, const std::vector<History>& histories, StackOptions stacks, bool as_json) {
  CallTree tree(std::move(stacks));
  const Table<OriginId, NodeId> nodes = tree.add(trace);
  const auto node_of = [&](const History& history) { return nodes[history.first.front().event.origin]; };
  if (!as_json) {
    for (const History& history : histories) print_history(trace, tree, node_of(history), history);
    return;
  }
  JsonWriter json(stdout);
  json.object([&] {
    write_format(json, "tally-blocks");
    write_run(json, trace.run);
    write_objects(json, "blocks", histories,
                  [&](const History& history) { write_history(json, trace, tree, node_of(history), history); });
  });
}

}  // namespace tally::tool
