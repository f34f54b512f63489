// The memory graph in C++. graph.h gives the full rules.
#pragma once

#include <tally/tally.hpp>

namespace tally {
inline namespace api {

// One word: pass it by value. Its calls chain.
class GraphNode {
 public:
  explicit GraphNode(tally_node* node) noexcept : node_(node) {}

  GraphNode size(std::uint64_t bytes) const noexcept { return with(tally_node_size, bytes); }
  GraphNode objects(std::uint64_t objects) const noexcept { return count("object_count", objects); }
  GraphNode bytes(const char* name, std::uint64_t bytes) const noexcept { return with(tally_node_bytes, name, bytes); }
  GraphNode count(const char* name, std::uint64_t count) const noexcept { return with(tally_node_count, name, count); }
  GraphNode text(const char* name, const char* text) const noexcept { return with(tally_node_text, name, text); }
  GraphNode owns(const char* target, std::uint32_t importance = 0) const noexcept {
    return with(tally_node_owns, target, importance);
  }
  GraphNode part_of(const char* target) const noexcept { return with(tally_node_part_of, target); }
  GraphNode weak() const noexcept { return with(tally_node_weak); }

 private:
  template <class Function, class... Arguments>
  GraphNode with(Function function, Arguments... arguments) const noexcept {
    function(node_, arguments...);
    return *this;
  }

  tally_node* node_;
};

// What a provider is given.
class GraphRef {
 public:
  GraphRef(tally_graph* graph, tally_detail detail) noexcept : graph_(graph), detail_(detail) {}

  tally_detail detail() const noexcept { return detail_; }
  const tally_stats& stats() const noexcept { return *tally_graph_stats(graph_); }
  GraphNode add(const char* name) const noexcept { return GraphNode(tally_node_add(graph_, name)); }

 private:
  tally_graph* graph_;
  tally_detail detail_;
};

// Calls `provide(graph)` in its lifetime, under the rules of `tally_provider_fn`. That may give nothing, or whether it
// succeeded. It must end before the heap.
template <std::invocable<GraphRef> Provide>
class [[nodiscard]] Provider : impl::Pinned {
 public:
  Provider(tally_heap* heap, const char* name, Provide provide) : provide_(std::move(provide)), heap_(heap) {
    if (heap != nullptr) provider_ = tally_provider_add(heap, name, call, &provide_);
  }
  Provider(const Heap& heap, const char* name, Provide provide) : Provider(heap.get(), name, std::move(provide)) {}
  ~Provider() { tally_provider_remove(heap_, provider_); }
  explicit operator bool() const noexcept { return provider_ != nullptr; }

 private:
  static bool call(tally_graph* graph, tally_detail detail, void* data) {
    Provide& provide = *static_cast<Provide*>(data);
    if constexpr (std::is_void_v<std::invoke_result_t<Provide&, GraphRef>>) {
      provide(GraphRef(graph, detail));
      return true;
    } else {
      return provide(GraphRef(graph, detail));
    }
  }

  Provide provide_;
  tally_heap* heap_;
  tally_provider* provider_ = nullptr;
};

inline Heap::Report graph_report(const Heap& heap, tally_detail detail,
                                 tally_report_format format = TALLY_REPORT_TEXT) noexcept {
  return Heap::Report(tally_graph_report(heap.get(), detail, format));
}

}  // namespace api
}  // namespace tally
