// Comma-separated values, with a header. Names are quoted, and numbers are not.
#include "analysis/breakdown.h"
#include "analysis/timeline.h"
#include "export/formats.h"
#include "export/names.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

// A spreadsheet runs a cell that begins with one of "=+-@", even in quotes, unless an apostrophe comes first. Where it
// splits lines at semicolons, a cell may begin after any of those too.
std::string inside_quotes(std::string_view name) {
  std::string text;
  bool may_begin_cell = true;
  for (const char letter : plain(name)) {
    if (may_begin_cell && std::string_view("=+-@").contains(letter)) text += '\'';
    if (letter == '"') text += '"';
    text += letter;
    may_begin_cell = letter == ';' || (may_begin_cell && (letter == ' ' || letter == '"'));
  }
  return text;
}

// Rows of names and then costs, largest first.
class CostRows {
 public:
  CostRows(const Request& request, const Run& run, Output& output) : request_(request), run_(run), output_(output) {}

  template <class Entry>
  void write(std::string_view heading, const std::vector<Entry>& entries, const auto& write_names) {
    output_.write(heading);
    for (const CostKind& kind : kCostKinds) output_.print(",{}", kind.json_name);
    output_.write(",estimated\n");
    for (const std::uint32_t index : largest(entries, request_.cost(), entries.size())) {
      write_names(entries[index]);
      write_costs(entries[index].costs);
    }
  }

 private:
  void write_costs(const Costs& costs) {
    for (const CostKind& kind : kCostKinds) {
      output_.write(",");
      if (is_known(kind, run_)) output_.write(std::to_string(kind.of(costs)));
    }
    output_.write(run_.sample_bytes != 0 ? ",true\n" : ",false\n");
  }

  const Request& request_;
  const Run& run_;
  Output& output_;
};

void write_sites(const Breakdown& breakdown, CostRows& rows, Output& output) {
  rows.write("function,file,line,module", breakdown.sites(), [&](const SiteCosts& site) {
    const Place& place = breakdown.places()[site.place];
    output.print(R"("{}","{}",{},"{}")", inside_quotes(place.name()), inside_quotes(place.file),
                 place.line != 0 ? std::to_string(place.line) : "", inside_quotes(place.module));
  });
}

void write_stacks(const Breakdown& breakdown, CostRows& rows, Output& output) {
  const CallTree& tree = breakdown.tree();
  Table<PlaceId, std::string> texts;
  for (const Place& place : tree.places()) texts.add(inside_quotes(short_text(place)));
  rows.write("stack", breakdown.stacks(), [&](const StackCosts& stack) {
    output.write("\"");
    for (NodeId node = stack.node; node != NodeId::kRoot; node = tree.parent(node)) {
      if (node != stack.node) output.write(" < ");
      output.write(texts[tree.nodes()[node].place]);
    }
    output.write("\"");
  });
}

void write_timeline(const Request& request, Output& output) {
  Timeline timeline;
  std::ignore = request.load({&timeline});
  output.write("time_ns,total_bytes");
  for (std::size_t space = 0; space < kSpaceCount; ++space) {
    output.print(",{}_bytes", space_name(static_cast<Space>(space)));
  }
  for (const Footprint& point : timeline.traced) {
    output.print("\n{},{}", point.time, total_bytes(point));
    for (const std::int64_t bytes : point.bytes) output.print(",{}", bytes);
  }
  output.write("\n");
}

}  // namespace

void export_csv(const Request& request, Output& output) {
  if (request.csv_rows == "time") return write_timeline(request, output);
  const Profile profile = request.load();
  const Breakdown breakdown(request.stacks, profile);
  CostRows rows(request, profile.trace.run, output);
  if (request.csv_rows == "stack") return write_stacks(breakdown, rows, output);
  for (const auto& [name, plural, label] : kLabelKinds) {
    if (request.csv_rows != name) continue;
    return rows.write(name, breakdown.by(label),
                      [&](const LabelCosts& group) { output.print("\"{}\"", inside_quotes(group.name)); });
  }
  write_sites(breakdown, rows, output);
}

}  // namespace tally::tool
