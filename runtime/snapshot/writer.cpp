// The file is written in passes over the heap itself: one to count the edges, and one each for the nodes, the edges and
// the labels. The nodes are the root, "(GC roots)", the groups of roots, the objects, and the external bytes.
#include "snapshot/writer.h"

#include <unistd.h>

#include <array>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "snapshot/file_format.h"
#include "snapshot/name.h"
#include "snapshot/references.h"
#include "snapshot/string_table.h"

namespace tally::snapshot {
namespace {

constexpr std::uint32_t kGcRootsNode = 1;
constexpr std::uint32_t kFirstGroupNode = 2;
constexpr std::uint32_t kFirstObjectNode = kFirstGroupNode + kRootGroups.size();
static_assert(2 * kFirstObjectNode < ObjectIds::kFirstId);

// By tally_object_kind.
constexpr std::array kNodeTypes = {NodeType::kObject, NodeType::kString,  NodeType::kSymbol,
                                   NodeType::kNumber, NodeType::kClosure, NodeType::kCode};
// By Link, for an edge that the VM does not name.
constexpr std::array<std::string_view, 5> kLinkNames = {"", "key", "value", "(value of an ephemeron with this key)",
                                                        "(held by its stack or code)"};

struct EdgeCounter {
  std::uint64_t count = 0;

  void link(Link /*link*/, Edge /*edge*/) { ++count; }
  void external(std::size_t /*number*/) { ++count; }
};

class FileWriter {
 public:
  FileWriter(Series& series, const ObjectIndex& index, Callback<tally_snapshot_sink_fn> sink)
      : heap_(series.heap),
        names_(series.names),
        ids_(series.ids),
        index_(index),
        side_(heap_, index),
        out_(sink),
        type_names_(heap_.types.count() + 1) {}

  Result write(const Provenance& provenance) {
    const std::uint64_t edges = count_edges();
    begin_nodes(out_, kFirstObjectNode + index_.count() + side_.tied.size(), edges, provenance);
    bool is_steady = write_nodes() == edges;
    begin_edges(out_);
    write_edges();
    is_steady = is_steady && edges_written_ == edges;
    if (strings_.ran_out_of_memory()) return Result::kOutOfMemory;
    begin_strings(out_);
    is_steady = is_steady && write_strings();
    if (is_steady) end_file(out_);
    if (out_.was_refused()) return Result::kRefused;
    return is_steady ? Result::kWritten : Result::kUnsteadyCallback;
  }

  // References' visitor, for the edges of `holder_`.
  [[gnu::always_inline]] void link(Link link, Edge edge) {
    const bool is_weak = link == Link::kWeakKey || link == Link::kWeakDependent;
    const std::size_t offset = Address::of(edge.slot) - holder_;
    // A trace callback may hand over a copy of a slot.
    const bool is_field = (is_weak || link == Link::kField) && offset < size_of(holder_);
    name_.reset(is_field ? offset / kWordBytes - 1 : edges_written_ - holders_first_edge_);
    if (is_field && names_.field != nullptr) names_.field(holder_.as(), offset, edge.target.as(), &name_, names_.data);
    if (name_.length == 0 && link == Link::kField) return add_edge(EdgeType::kElement, name_.index, node_of(edge));
    const EdgeType type = is_weak ? EdgeType::kWeak : link == Link::kField ? EdgeType::kProperty : EdgeType::kInternal;
    add_edge(type, strings_.number_of(name_.length != 0 ? name_.text() : kLinkNames[static_cast<std::size_t>(link)]),
             node_of(edge));
  }
  void external(std::size_t number) {
    add_edge(EdgeType::kInternal, strings_.number_of("(external)"), kFirstObjectNode + index_.count() + number);
  }

 private:
  template <class Visit>
  void for_each_object(Visit visit) {
    index_.for_each(visit, [&] { return !out_.was_refused(); });
  }

  [[nodiscard]] std::uint64_t node_of(Edge edge) const { return kFirstObjectNode + index_.number_of(edge.target); }

  // A root with a name hangs from the first node, where DevTools looks for the program's own. It leaves it in `name_`.
  bool has_name(std::size_t group, Edge root) {
    name_.reset(0);
    if (names_.root != nullptr && group != kWeakGroup) names_.root(root.slot, root.target.as(), &name_, names_.data);
    return name_.length != 0;
  }

  // Leaves the VM's name in `name_`.
  NodeType describe(Address object) {
    name_.reset(0);
    if (names_.object == nullptr) return NodeType::kObject;
    const std::size_t kind = names_.object(object.as(), &name_, names_.data);
    return kind < kNodeTypes.size() ? kNodeTypes[kind] : NodeType::kObject;
  }

  std::uint32_t name_of(Address object, NodeType type) {
    if (type != NodeType::kObject) return name_.length != 0 ? strings_.number_label() : strings_.number_of("");
    if (name_.length != 0) return strings_.number_of(name_.text());
    const tally_type id = Header::of(object).type();
    if (type_names_[id] == 0) type_names_[id] = strings_.number_of(heap_.types.stats(id).name);
    return type_names_[id];
  }

  std::uint64_t count_edges() {
    root_edges_[0] = 1;
    root_edges_[kGcRootsNode] = kRootGroups.size();
    EdgeCounter counter{1 + kRootGroups.size()};
    for (std::size_t group = 0; group < kRootGroups.size(); ++group) {
      for_each_root(heap_, index_, group, [&](Edge root) {
        ++root_edges_[has_name(group, root) ? 0 : kFirstGroupNode + group];
        ++counter.count;
      });
    }
    References references(heap_, index_, side_);
    for_each_object([&](Address object) { references.visit(object, counter); });
    return counter.count;
  }

  // Gives how many edges they claim.
  std::uint64_t write_nodes() {
    EdgeCounter counter;
    for (std::uint32_t node = 0; node < kFirstObjectNode; ++node) {
      const std::string_view name = node >= kFirstGroupNode ? kRootGroups[node - kFirstGroupNode]
                                    : node == kGcRootsNode  ? "(GC roots)"
                                                            : "";
      put_node(out_, NodeType::kSynthetic, strings_.number_of(name), 2 * node + 1, 0, root_edges_[node]);
      counter.count += root_edges_[node];
    }
    References references(heap_, index_, side_);
    ObjectIds::Cursor ids(ids_);
    auto tied = side_.tied.begin();
    for_each_object([&](Address object) {
      const std::uint64_t edges_before = counter.count;
      references.visit(object, counter);
      const NodeType type = describe(object);
      const std::uint32_t id = ids.id_of(object);
      put_node(out_, type, name_of(object, type), id, size_of(object), counter.count - edges_before);
      if (tied != side_.tied.end() && tied->owner == object) tied++->owner_id = id;
    });
    for (const SideEdges::Tied& tie : side_.tied) {
      put_node(out_, NodeType::kNative, strings_.number_of("(external)"), tie.owner_id + 1, tie.bytes, 0);
    }
    return counter.count;
  }

  [[gnu::always_inline]] void add_edge(EdgeType type, std::uint32_t name, std::uint64_t node) {
    put_edge(out_, type, name, node);
    ++edges_written_;
  }

  void write_root_edges() {
    add_edge(EdgeType::kElement, 1, kGcRootsNode);
    for (std::size_t group = 0; group < kRootGroups.size(); ++group) {
      for_each_root(heap_, index_, group, [&](Edge root) {
        if (has_name(group, root)) add_edge(EdgeType::kProperty, strings_.number_of(name_.text()), node_of(root));
      });
    }
    for (std::uint32_t group = 0; group < kRootGroups.size(); ++group) {
      add_edge(EdgeType::kElement, group + 1, kFirstGroupNode + group);
    }
    for (std::size_t group = 0; group < kRootGroups.size(); ++group) {
      std::uint32_t place = 0;
      for_each_root(heap_, index_, group, [&](Edge root) {
        if (group == kWeakGroup) return add_edge(EdgeType::kWeak, strings_.number_of("object"), node_of(root));
        if (!has_name(group, root)) add_edge(EdgeType::kElement, place++, node_of(root));
      });
    }
  }

  void write_edges() {
    write_root_edges();
    References references(heap_, index_, side_);
    for_each_object([&](Address object) {
      holder_ = object;
      holders_first_edge_ = edges_written_;
      references.visit(object, *this);
    });
  }

  bool write_strings() {
    if (strings_.has_labels()) {
      for_each_object([&](Address object) {
        if (describe(object) != NodeType::kObject && name_.length != 0) strings_.write_label(name_.text(), out_);
      });
    }
    return strings_.write_rest(out_);
  }

  HeapState& heap_;
  const tally_snapshot_names names_;
  ObjectIds& ids_;
  const ObjectIndex& index_;
  SideEdges side_;
  TextStream out_;
  StringTable strings_;
  std::vector<std::uint32_t> type_names_;  // By type. Zero, the root's empty name, until it is needed.
  std::array<std::uint64_t, kFirstObjectNode> root_edges_{};
  tally_name name_;
  Address holder_{};
  std::uint64_t edges_written_ = 0, holders_first_edge_ = 0;
};

// The collection's own list is spent.
bool try_list_held_objects(HeapState& heap) {
  const auto ignore = [](Edge /*edge*/) {};
  CallbackVisitor overflow(heap.world.decoder(), ignore, false);
  heap.held.gather(heap, false, overflow);
  return heap.held.is_complete();
}

}  // namespace

const char* cause_of(Result result) noexcept {
  constexpr std::array kCauses{"", "the sink refused it", "out of memory",
                               "the format has ids for only 2 billion objects",
                               "a trace, root or name callback gave different answers in two passes"};
  static_assert(kCauses.size() == std::to_underlying(Result::kUnsteadyCallback) + 1);
  return kCauses[static_cast<std::size_t>(result)];
}

Result write_file(Series& series, const Request& request) noexcept {
  if (!try_list_held_objects(series.heap)) return Result::kOutOfMemory;
  try {
    const ObjectIndex index(series.heap);
    if (index.count() > ObjectIds::kMostObjects) return Result::kTooManyObjects;
    FileWriter writer(series, index, request.sink);
    series.ids.prepare(index);
    const bool keeps_ids = request.wants_ids_kept && series.ids.try_keep_all(index);
    const std::string run = std::to_string(getpid()) + '-' + std::to_string(series.heap.created_ns) + '-' +
                            std::to_string(series.ids.restarts());
    return writer.write({run, request.cause, ++series.count, keeps_ids});
  } catch (const std::bad_alloc&) {
    return Result::kOutOfMemory;
  }
}

Result write_empty_file(const Request& request) noexcept {
  try {
    TextStream out(request.sink);
    begin_nodes(out, 1, 0, {"", request.cause, 1, false});
    put_node(out, NodeType::kSynthetic, 0, 1, 0, 0);
    begin_edges(out);
    begin_strings(out);
    out.put("\"\"");
    end_file(out);
    return out.was_refused() ? Result::kRefused : Result::kWritten;
  } catch (const std::bad_alloc&) {
    return Result::kOutOfMemory;
  }
}

}  // namespace tally::snapshot
