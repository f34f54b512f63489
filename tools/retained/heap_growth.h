// What changed between two snapshots.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "retained/retention.h"

namespace tally::tool {

// All that a comparison needs of the first snapshot, so that the two graphs are never in memory together.
struct HeapBaseline {
  struct Object {
    std::uint32_t id;
    TypeIndex type;
    std::int64_t retained;
  };

  explicit HeapBaseline(const Retention& base);

  std::vector<std::string> type_names;
  std::vector<TypeTotal> types;
  Column<Object> objects;  // By id.
  std::int64_t total_bytes;
  std::optional<HeapGraph::Origin> origin;
};

struct TypeChange {
  std::string name;
  std::int64_t objects = 0, bytes = 0;  // More than before.
  std::int64_t new_objects = 0;         // Known only by ids.

  [[nodiscard]] std::int64_t freed_objects() const { return new_objects - objects; }
};

struct HeapGrowth {
  HeapGrowth(const HeapBaseline& base, const Retention& now, std::size_t most_objects, bool with_links);

  std::int64_t objects, bytes;    // More than before.
  std::vector<TypeChange> types;  // Those that changed, by the rise in their bytes.

  // Why an id need not mean the same object in both, or empty. If it is not, the rest is left out.
  std::string_view why_ids_differ;
  std::int64_t new_objects = 0, new_bytes = 0;
  std::vector<Holder> holders;      // Of the new objects.
  std::vector<RankedObject> grown;  // Objects in both, by the rise in what they retain, up to what is new of it.
};

}  // namespace tally::tool
