// What `tally retained` shows, and the two forms that it shows it in.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "retained/heap_growth.h"
#include "retained/retention.h"
#include "retained/root_paths.h"

namespace tally::tool {

struct RetainedQuery {
  std::size_t most_types = 10, most_objects = 10;
  bool with_links = false;
  std::string type;                    // Empty, or the one whose objects to list.
  std::vector<std::string> path_ends;  // "@ID" or a type. If there are any, they are all that is shown.
  const HeapBaseline* base = nullptr;
};

struct RetainedFindings {
  // Throws an Error for a type or an id that the snapshot does not have.
  RetainedFindings(const Retention& snapshot, const RetainedQuery& query);

  const Retention& retention;
  const HeapGraph& graph = retention.graph;
  const RootPaths paths{graph};

  // One of the three.
  std::vector<NodeIndex> path_ends;
  std::optional<HeapGrowth> growth;
  struct Summary {
    std::vector<Holder> holders;
    std::vector<TypeTotal> types;
    std::vector<RankedObject> objects;
  };
  std::optional<Summary> summary;
};

void print_findings(const RetainedFindings& findings, const std::string& file, const std::string& base_file);
void write_findings(const RetainedFindings& findings, std::FILE* out);

}  // namespace tally::tool
