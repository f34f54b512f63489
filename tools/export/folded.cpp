// Folded stacks: "outer;inner COST", one line for each stack.
#include "analysis/breakdown.h"
#include "export/formats.h"
#include "export/names.h"

namespace tally::tool {
namespace {

std::string frame_text(const Place& place) {
  std::string text = escaped(short_text(place), ";");
  // Readers take a line that ends in two numbers for a comparison of two profiles.
  const std::size_t before_number = text.find_last_not_of("0123456789.");
  if (before_number != std::string::npos && text[before_number] == ' ') text.replace(before_number, 1, "\\x20");
  return text;
}

}  // namespace

void export_folded(const Request& request, Output& output) {
  const Profile profile = request.load();
  const Breakdown breakdown(request.stacks, profile);
  const CallTree& tree = breakdown.tree();
  Table<PlaceId, std::string> texts;
  for (const Place& place : tree.places()) texts.add(frame_text(place));

  for (const StackCosts& stack : breakdown.stacks()) {
    const std::int64_t amount = request.cost().of(stack.costs);
    if (amount <= 0) continue;
    std::vector<PlaceId> path = tree.path(stack.node);
    if (path.empty()) path.push_back(PlaceId::kNone);
    for (; path.size() > 1; path.pop_back()) {
      output.write(texts[path.back()]);
      output.buffer() += ';';
    }
    output.print("{} {}\n", texts[path.front()], amount);
  }
}

}  // namespace tally::tool
