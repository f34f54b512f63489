// The records that have a length.

#include <cstring>
#include <utility>

#include "trace_reader/reader.h"

namespace tally::trace {

// Fields past the end of a record are ones that its writer did not know, and read as zero or empty.
class Reader::FieldReader {
 public:
  FieldReader(Reader& reader, const char* end) : reader_(reader), end_(end) {}

  [[nodiscard]] bool has_more() const { return reader_.at_ < end_; }

  std::uint64_t number() {
    const std::uint64_t value = has_more() ? reader_.number() : 0;
    if (reader_.at_ > end_) reader_.fail("a number runs past the end of its record");
    return value;
  }
  std::uint32_t below(const char* what, std::uint64_t bound) { return reader_.checked(what, number(), bound); }
  std::uint32_t string_id() { return below("string", reader_.tables_.strings.size()); }
  std::uint32_t site() { return below("site", reader_.tables_.sites.size()); }
  std::uint32_t owner() { return below("owner", reader_.tables_.owners.size()); }
  std::uint32_t frame() { return below("frame", reader_.tables_.frames.size()); }
  std::uint32_t line() { return below("line", std::uint64_t{UINT32_MAX} + 1); }
  std::string text() { return std::string(take(below("the length of a text", kMostTextBytes + 1))); }
  std::string kept_text() {
    std::string kept = text();
    reader_.kept_text_bytes_ += kept.size();
    if (reader_.kept_text_bytes_ > kMostKeptTextBytes) reader_.fail("its names add up to more than 256 MiB");
    return kept;
  }

  double real() {
    double value = 0;
    if (has_more()) std::memcpy(&value, take(sizeof value).data(), sizeof value);
    if (!(value >= 0 && value < 0x1p96)) reader_.fail("an amount is out of range");
    return value;
  }
  Amount amount() { return {real(), real()}; }

 private:
  std::string_view take(std::size_t bytes) {
    if (bytes > static_cast<std::size_t>(end_ - reader_.at_)) reader_.fail("a field runs past the end of its record");
    reader_.at_ += bytes;
    return {reader_.at_ - bytes, bytes};
  }

  Reader& reader_;
  const char* const end_;
};

Event Reader::read_sized(Record kind) {
  const std::uint64_t length = number();
  if (at_ > end_ || length > static_cast<std::size_t>(end_ - at_)) fail_range("the length of a record", length);
  const char* const end = at_ + length;
  FieldReader fields(*this, end);
  const Event event = read_event(kind, fields);
  at_ = end;
  return event;
}

Event Reader::read_event(Record kind, FieldReader& fields) {
  switch (kind) {
    case Record::kCollectionBegin:
      collection_ = {static_cast<tally_collect_kind>(fields.below("the kind of collection", TALLY_COLLECT_COMPACT + 1)),
                     fields.text(), time_us_};
      ++collections_;
      return Event::kCollectionBegin;
    case Record::kCollectionEnd:
      for (std::uint64_t* figure : {&collection_.duration_ns, &collection_.freed_bytes, &collection_.moved_bytes,
                                    &collection_.promoted_bytes, &collection_.footprint_after_bytes}) {
        *figure = fields.number();
      }
      if (collection_.kind >= TALLY_COLLECT_FULL) certainty_.note_full_collection(Reclaimer::kCollector, last_id_);
      return Event::kCollectionEnd;
    case Record::kVmCollection:
      certainty_.note_full_collection(Reclaimer::kVmCollector, last_id_);
      return Event::kVmCollection;
    case Record::kFootprints: {
      footprints_ = {fields.number()};
      const std::size_t spaces = fields.below("the number of spaces", kMostSpaces + 1);
      for (std::size_t space = 0; space < std::min(spaces, footprints_.spaces.size()); ++space) {
        footprints_.spaces[space] = {fields.number(), fields.number()};
      }
      return Event::kFootprints;
    }
    case Record::kStep:
      ++steps_;
      step_label_ = fields.text();
      return Event::kStep;
    case Record::kLoss: {
      const Loss more{fields.number(), fields.number(), fields.number(), fields.number()};
      if (more.frees != 0) certainty_.note_lost_frees(last_id_);
      loss_ = {loss_.allocations + more.allocations, loss_.frees + more.frees, loss_.others + more.others,
               loss_.shortened_stacks + more.shortened_stacks};
      return Event::kLoss;
    }
    case Record::kTotals:
      totals_ = {fields.site(),   fields.owner(), fields.amount(), fields.amount(),
                 fields.amount(), fields.real(),  fields.real(),   fields.real()};
      return Event::kTotals;
    case Record::kRemains:
      remains_ = {fields.site(), fields.owner(), fields.amount(), fields.amount()};
      return Event::kRemains;
    case Record::kTeardown:
      return Event::kTeardown;
    default:
      read_definition(kind, fields);
      return Event::kEnd;
  }
}

void Reader::read_run(FieldReader& fields) {
  if (last_id_ != 0) fail("the run is described after its first block");
  run_ = {fields.number(), fields.number(), fields.number() != 0, fields.number(), fields.number(),
          fields.number(), fields.number(), fields.number(),      fields.text(),   {}};
}

void Reader::add_node(Column<Node>& tree, std::uint32_t parent, std::uint32_t value) const {
  tree.push_back({parent, value, checked("the depth", tree[parent].depth + 1, kMostTreeDepth + 1)});
}

void Reader::read_definition(Record kind, FieldReader& fields) {
  switch (kind) {
    case Record::kRun:
      return read_run(fields);
    case Record::kArgument:
      return run_.arguments.push_back(fields.kept_text());
    case Record::kString:
      return tables_.strings.push_back(fields.kept_text());
    case Record::kModule:
      return tables_.modules.push_back(
          {fields.kept_text(), fields.number(), fields.number(), fields.number(), fields.kept_text()});
    case Record::kGuestFrame:
      return tables_.frames.push_back({false, fields.string_id(), fields.string_id(), fields.line()});
    case Record::kNativeFrame: {
      Frame frame{
          .is_native = true, .module = fields.below("module", tables_.modules.size()), .address = fields.number()};
      frame.function = fields.string_id();
      return tables_.frames.push_back(frame);
    }
    case Record::kStack: {
      const std::size_t id = tables_.stacks.size();
      const std::uint32_t distance = fields.below("the distance to a stack's parent", id + 1);
      if (distance == 0) fail("stack " + std::to_string(id) + " is its own parent, which makes a cycle");
      return add_node(tables_.stacks, id - distance, fields.frame());
    }
    case Record::kSite: {
      Site site;
      site.stack = tables_.stacks.size() - 1 - fields.below("the distance to a site's stack", tables_.stacks.size());
      site.space = fields.below("space", TALLY_SPACE_COUNT);
      site.type = fields.string_id();
      site.pool = fields.string_id();
      site.reclaimer =
          static_cast<Reclaimer>(fields.below("reclaimer", std::to_underlying(Reclaimer::kVmCollector) + 1));
      tables_.sites.push_back(site);
      return site_sizes_.push_back(0);
    }
    case Record::kOwner: {
      const std::uint32_t parent = fields.below("the parent owner", tables_.owners.size());
      return add_node(tables_.owners, parent, fields.string_id());
    }
    case Record::kThreadName:
      tables_.thread_names[thread_] = fields.kept_text();
      return;
    case Record::kSuppressions:
      tables_.suppressions += fields.kept_text() + '\n';
      return;
    case Record::kSymbols: {
      std::vector<Symbol>& symbols = tables_.symbols[fields.frame()];
      symbols.clear();
      for (std::uint32_t left = fields.below("the number of symbols", kMostTreeDepth + 1); left != 0; --left) {
        if (!fields.has_more()) fail("a symbol is missing from its record");
        symbols.push_back({fields.kept_text(), fields.kept_text(), fields.line()});
      }
      return;
    }
    case Record::kEnd:
      has_end_record_ = true;
      return;
    default:  // From a later release.
      return;
  }
}

}  // namespace tally::trace
