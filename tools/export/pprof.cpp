// pprof's profile.proto: one sample for each origin, with every cost and the origin's labels.
#include <protozero/pbf_writer.hpp>

#include "analysis/breakdown.h"
#include "export/formats.h"
#include "export/names.h"
#include "io/terminal.h"

namespace tally::tool {
namespace {

using Message = protozero::pbf_writer;

// Field numbers, by message.
enum : protozero::pbf_tag_type {
  kProfileSampleType = 1,
  kProfileSample = 2,
  kProfileMapping = 3,
  kProfileLocation = 4,
  kProfileFunction = 5,
  kProfileString = 6,
  kProfileDuration = 10,
  kProfileComment = 13,
  kProfileDefaultSampleType = 14,
};
enum : protozero::pbf_tag_type { kTypeName = 1, kTypeUnit = 2 };
enum : protozero::pbf_tag_type { kSampleLocations = 1, kSampleValues = 2, kSampleLabel = 3 };
enum : protozero::pbf_tag_type { kLabelKey = 1, kLabelText = 2 };
enum : protozero::pbf_tag_type { kMappingId = 1, kMappingFile = 5, kMappingHasFunctions = 7 };
enum : protozero::pbf_tag_type { kLocationId = 1, kLocationMapping = 2, kLocationLine = 4 };
enum : protozero::pbf_tag_type { kLineFunction = 1, kLineNumber = 2 };
enum : protozero::pbf_tag_type { kFunctionId = 1, kFunctionName = 2, kFunctionFile = 4 };

// Ids must not be zero.
template <class Id>
std::uint64_t wire_id(Id id) {
  return index_of(id) + 1;
}

class PprofWriter {
 public:
  PprofWriter(const Request& request, const Profile& profile, Output& output)
      : request_(request), profile_(profile), trace_(profile.trace), output_(output), tree_(request.stacks) {}

  void write() {
    write_header();
    const Table<OriginId, NodeId> nodes = tree_.add(trace_);
    for (const OriginId origin : nodes.ids()) {
      if (!profile_.costs[origin].is_zero()) write_sample(origin, nodes[origin]);
    }
    for (const PlaceId place : tree_.places().ids()) write_location(place);
    for (std::size_t index = 0; index < strings_.size(); ++index) {
      root_.add_string(kProfileString, plain(strings_[static_cast<NameId>(index)]));
      output_.drain_if_full();
    }
  }

 private:
  std::uint64_t string(std::string_view text) { return index_of(strings_.intern(text)); }

  void write_header() {
    for (const CostKind& kind : kCostKinds) {
      if (!is_known(kind, trace_.run)) continue;
      kinds_.push_back(&kind);
      Message type(root_, kProfileSampleType);
      type.add_uint64(kTypeName, string(kind.name));
      type.add_uint64(kTypeUnit, string(kind.is_bytes ? "bytes" : "count"));
    }
    root_.add_uint64(kProfileDefaultSampleType, string(request_.cost().name));
    root_.add_uint64(kProfileDuration, trace_.run.duration);
    for (const std::string& note : caveats(request_, profile_)) root_.add_uint64(kProfileComment, string(note));
    // The first mapping names the profile.
    const std::string_view command = trace_.run.command_line;
    program_ = mapping(command.substr(0, command.find(' ')));
  }

  void write_sample(OriginId id, NodeId node) {
    output_.drain_if_full();
    Message sample(root_, kProfileSample);
    {
      protozero::packed_field_uint64 locations(sample, kSampleLocations);
      do {
        locations.add_element(wire_id(tree_.nodes()[node].place));
        node = tree_.parent(node);
      } while (node != NodeId::kRoot);
    }
    {
      protozero::packed_field_int64 values(sample, kSampleValues);
      for (const CostKind* kind : kinds_) values.add_element(kind->of(profile_.costs[id]));
    }
    if (trace_.run.format == Run::Format::kHeaptrack) return;
    for (const auto& [key, plural, kind] : kLabelKinds) {
      const std::string text = label_of(trace_, trace_.origins[id], kind);
      if (text.empty()) continue;
      Message label(sample, kSampleLabel);
      label.add_uint64(kLabelKey, string(key));
      label.add_uint64(kLabelText, string(text));
    }
  }

  void write_location(PlaceId id) {
    output_.drain_if_full();
    const Place& place = tree_.places()[id];
    const std::uint64_t mapping_id = place.module.empty() ? program_ : mapping(place.module);
    const std::uint64_t function_id = function(place);
    Message location(root_, kProfileLocation);
    location.add_uint64(kLocationId, wire_id(id));
    location.add_uint64(kLocationMapping, mapping_id);
    Message line(location, kLocationLine);
    line.add_uint64(kLineFunction, function_id);
    line.add_uint64(kLineNumber, place.line);
  }

  std::uint64_t function(const Place& place) {
    const std::uint64_t name = string(place.function.empty() ? short_text(place) : place.name());
    const std::uint64_t file = string(place.file);
    const auto [entry, is_new] = functions_.try_emplace(name << 32 | file, functions_.size() + 1);
    if (is_new) {
      Message function(root_, kProfileFunction);
      function.add_uint64(kFunctionId, entry->second);
      function.add_uint64(kFunctionName, name);
      function.add_uint64(kFunctionFile, file);
    }
    return entry->second;
  }

  std::uint64_t mapping(std::string_view path) {
    const std::uint64_t file = string(path);
    const auto [entry, is_new] = mappings_.try_emplace(file, mappings_.size() + 1);
    if (is_new) {
      Message mapping(root_, kProfileMapping);
      mapping.add_uint64(kMappingId, entry->second);
      mapping.add_uint64(kMappingFile, file);
      mapping.add_bool(kMappingHasFunctions, true);  // So pprof looks for no symbols of its own.
    }
    return entry->second;
  }

  const Request& request_;
  const Profile& profile_;
  const Trace& trace_;
  Output& output_;
  Message root_{output_.buffer()};  // The buffer may be drained whenever no message inside this one is open.
  CallTree tree_;
  std::vector<const CostKind*> kinds_;
  Names strings_;
  HashMap<std::uint64_t, std::uint64_t> functions_;  // By name and file.
  HashMap<std::uint64_t, std::uint64_t> mappings_;
  std::uint64_t program_ = 0;
};

}  // namespace

void export_pprof(const Request& request, Output& output) { PprofWriter(request, request.load(), output).write(); }

}  // namespace tally::tool
