// The HTML report: the page of html/, with its data as JSON. html/data.js says what the data holds.
#include <algorithm>
#include <functional>

#include "analysis/bounded_tree.h"
#include "analysis/timeline.h"
#include "export/formats.h"
#include "export/html/page.h"
#include "io/json_file.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

// These bound the size of the file, whatever the trace.
constexpr std::size_t kMostCalls = 12'000;
constexpr std::size_t kMostRowsForEachCost = 500;
constexpr std::size_t kLongestName = 400;

// The first five always, and the others when they are not zero.
constexpr std::size_t kCostsAlwaysShown = 5;

std::vector<const CostKind*> shown_costs(const Request& request, const Profile& profile) {
  std::vector<const CostKind*> kinds;
  for (std::size_t index = 0; const CostKind& kind : kCostKinds) {
    const bool is_telling = kind.of(profile.selected) != 0 && !kind.name.ends_with("-blocks");
    const bool is_wanted = index++ < kCostsAlwaysShown || is_telling || &kind == request.chosen_cost;
    if (is_wanted && is_known(kind, profile.trace.run)) kinds.push_back(&kind);
  }
  return kinds;
}

std::string shown_text(std::string_view name) { return plain(shortened(name, kLongestName)); }

class ReportData {
 public:
  ReportData(const Request& request, const Profile& profile, const Timeline& timeline, std::FILE* file)
      : request_(request),
        profile_(profile),
        timeline_(timeline),
        breakdown_(request.stacks, profile),
        bounds_{.kinds = shown_costs(request, profile), .most_branches = kMostCalls},
        json_(file) {}

  void write() {
    json_.object([&] {
      json_.key("run").object([&] { write_run(); });
      json_.key("costs").array([&] { write_costs(); });
      json_.key("timeline").object([&] { write_timeline(); });
      write_tree("topDown", callee_tree(breakdown_, bounds_));
      write_tree("bottomUp", site_tree(breakdown_.places(), breakdown_.walker(), charged_stacks(profile_), bounds_));
      json_.key("tables").object([&] { write_tables(); });
      json_.key("suppressions").array([&] { write_suppressions(); });
      json_.key("places").object([&] { write_places(); });
      json_.key("strings").array([&] {
        for (std::size_t index = 0; index < strings_.size(); ++index) json_.value(strings_[static_cast<NameId>(index)]);
      });
    });
  }

 private:
  void column(std::string_view name, const auto& rows, const auto& value_of) {
    json_.key(name).array([&] {
      for (const auto& row : rows) json_.value(std::invoke(value_of, row));
    });
  }

  void cost_columns(const auto& rows) {
    json_.key("costs").object([&] {
      for (const CostKind* kind : bounds_.kinds) {
        column(kind->name, rows, [&](const auto& row) { return kind->of(row.costs); });
      }
    });
  }

  std::size_t string(std::string_view text) { return index_of(strings_.intern(shown_text(text))); }

  std::size_t place(PlaceId id) {
    std::uint32_t& slot = place_slots_.grow_to(id);
    if (slot == 0) {
      places_.push_back(breakdown_.places()[id]);
      slot = places_.size();
    }
    return slot - 1;
  }

  void write_run() {
    const Run& run = profile_.trace.run;
    json_.key("command").value(shown_text(run.command_line));
    json_.key("recorder").value(run.format == Run::Format::kTally ? "Tally" : "heaptrack");
    json_.key("duration").value(run.duration);
    json_.key("events").value(run.events);
    json_.key("peakTime").value(profile_.peak_time);
    json_.key("peakRss").value(run.peak_rss_bytes);
    json_.key("leakedBlocks").value(profile_.selected.leaked_blocks);
    json_.key("collections").value(run.collections);
    json_.key("fullCollections").value(run.full_collections);
    json_.key("isEstimate").value(run.sample_bytes != 0);
    json_.key("firstCost").value(request_.chosen_cost != nullptr ? request_.chosen_cost->name : "");
    column("caveats", caveats(request_, profile_), [](std::string_view note) { return note; });
  }

  void write_costs() {
    for (const CostKind* kind : bounds_.kinds) {
      json_.object([&] {
        json_.key("name").value(kind->name);
        json_.key("isBytes").value(kind->is_bytes);
        json_.key("total").value(kind->of(profile_.selected));
      });
    }
  }

  void write_timeline() {
    write_footprints("traced", timeline_.traced);
    write_footprints("counters", timeline_.counters);
    json_.key("rss").object([&] {
      column("time", timeline_.rss, &Timeline::Rss::time);
      column("bytes", timeline_.rss, &Timeline::Rss::bytes);
    });
    json_.key("collections").object([&] {
      column("time", timeline_.collections, &Timeline::Collections::time);
      column("pause", timeline_.collections, &Timeline::Collections::pause);
      column("young", timeline_.collections, &Timeline::Collections::young);
      column("full", timeline_.collections, &Timeline::Collections::full);
    });
  }

  void write_footprints(std::string_view name, const std::vector<Footprint>& points) {
    json_.key(name).object([&] {
      column("time", points, &Footprint::time);
      json_.key("spaces").object([&] {
        for (std::size_t space = 0; space < kSpaceCount; ++space) {
          const auto bytes = [&](const Footprint& point) { return point.bytes[space]; };
          if (std::ranges::any_of(points, bytes)) column(space_name(static_cast<Space>(space)), points, bytes);
        }
      });
    });
  }

  void write_tree(std::string_view name, const std::vector<Branch>& calls) {
    json_.key(name).object([&] {
      column("parent", calls, &Branch::parent);
      column("place", calls,
             [&](const Branch& call) { return call.folded != 0 ? -1 : std::int64_t(place(call.place())); });
      cost_columns(calls);
    });
  }

  void write_tables() {
    write_table("site", breakdown_.sites(), [&](const SiteCosts& site) { return place(site.place); });
    if (profile_.trace.run.format == Run::Format::kHeaptrack) return;
    for (const auto& [name, plural, label] : kLabelKinds) {
      const std::vector<LabelCosts> groups = breakdown_.by(label);
      if (std::ranges::all_of(groups, [](const LabelCosts& group) { return group.name.empty(); })) continue;
      write_table(name, groups, [&](const LabelCosts& group) { return string(group.name); });
    }
  }

  template <class Entry>
  void write_table(std::string_view name, const std::vector<Entry>& entries, const auto& key_of) {
    std::vector<bool> is_kept(entries.size());
    std::vector<Entry> rows;
    for (const CostKind* kind : bounds_.kinds) {
      for (const std::uint32_t index : largest(entries, *kind, kMostRowsForEachCost)) {
        if (!is_kept[index]) rows.push_back(entries[index]);
        is_kept[index] = true;
      }
    }
    json_.key(name).object([&] {
      json_.key("omitted").value(entries.size() - rows.size());
      column("key", rows, key_of);
      cost_columns(rows);
    });
  }

  void write_suppressions() {
    for (const Suppression& rule : profile_.suppressions) {
      if (rule.blocks == 0) continue;
      json_.object([&] {
        json_.key("pattern").value(shown_text(rule.pattern));
        json_.key("source").value(shown_text(rule.source));
        json_.key("blocks").value(rule.blocks);
        json_.key("bytes").value(rule.bytes);
      });
    }
  }

  void write_places() {
    column("name", places_, [&](const Place& place) { return string(place.name()); });
    column("file", places_, [&](const Place& place) { return string(place.file); });
    column("line", places_, &Place::line);
    column("module", places_, [&](const Place& place) { return string(place.module); });
    column("isGuest", places_, [](const Place& place) { return place.is_guest ? 1 : 0; });
  }

  const Request& request_;
  const Profile& profile_;
  const Timeline& timeline_;
  const Breakdown breakdown_;
  const TreeBounds bounds_;
  JsonWriter json_;
  Names strings_;
  std::vector<Place> places_;                  // Those that the data names.
  Table<PlaceId, std::uint32_t> place_slots_;  // An index into `places_`, plus one.
};

// A stream for `JsonWriter` that leads into a script element. A '<' occurs only in strings, and could end the element.
ssize_t append_script_text(void* text, const char* bytes, std::size_t size) {
  std::string& into = *static_cast<std::string*>(text);
  for (const char letter : std::string_view(bytes, size)) {
    if (letter == '<') {
      into += "\\u003c";
    } else {
      into += letter;
    }
  }
  return static_cast<ssize_t>(size);
}

}  // namespace

void export_html(const Request& request, Output& output) {
  Timeline timeline;
  const Profile profile = request.load({&timeline});
  output.write(kPageBeforeData);
  {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> script(
        fopencookie(&output.buffer(), "w", {.write = append_script_text}), std::fclose);
    if (script == nullptr) throw std::bad_alloc();
    ReportData(request, profile, timeline, script.get()).write();
  }
  output.write(kPageAfterData);
}

}  // namespace tally::tool
