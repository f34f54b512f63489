#include "gc/fuzz/graph.h"

#include <algorithm>
#include <unordered_map>

namespace tally::fuzz {
namespace {

bool is_dead(const Object* object) { return object != nullptr && !object->is_reached; }

bool is_weak_word(const Layout& layout, std::size_t word) {
  return word == layout.key || std::ranges::contains(layout.dependents, word);
}

// One collection of the graph.
class Trace {
 public:
  Trace(Graph& graph, bool is_full) : graph_(graph), is_full_(is_full), waiting_sets_(graph.root_sets) {}

  void run() {
    reach_roots();
    converge();
    reach_strays([](const Object& object) { return object.witness == nullptr || tally_weak_get(object.witness); });
    for (const auto& object : graph_.objects) object->was_reached_early = object->is_reached;
    clear_weak_references();
    clear_weak_handles();
    queue_finalizers();
    converge();
    reach_strays([](const Object&) { return true; });
    clear_weak_references();
    clear_the_rest();
  }

 private:
  void reach(Object* object) {
    if (!is_dead(object)) return;
    object->is_reached = true;
    unscanned_.push_back(object);
  }

  void hold(Object* object) {
    if (object != nullptr) object->must_stay = true;
    reach(object);
  }

  // A young collection keeps every old object, dead or alive.
  void reach_roots() {
    std::vector addresses(graph_.conservative_addresses.begin(), graph_.conservative_addresses.end());
    std::ranges::sort(addresses);
    for (const auto& object : graph_.objects) {
      object->is_reached = false;
      object->must_stay = object->space != TALLY_SPACE_OBJECT;
      if (object->pins != 0 || (object->is_old && !is_full_)) hold(object.get());
      const auto nearest = std::ranges::lower_bound(addresses, object->start());
      if (nearest == addresses.end() || !object->holds(*nearest)) continue;
      graph_.coverage.conservative_keeps += is_dead(object.get()) ? 1 : 0;
      hold(object.get());
    }
    for (const auto& [data, finalizer] : graph_.finalizers) {
      if (finalizer.is_queued) reach(finalizer.object);
    }
  }

  void converge() {
    do {
      while (!unscanned_.empty()) {
        Object& object = *unscanned_.back();
        unscanned_.pop_back();
        scan(object);
      }
    } while (std::erase_if(waiting_sets_, [&](const RootSet* set) { return try_reach(*set); }) != 0);
  }

  bool try_reach(const RootSet& set) {
    if (!set.is_running && is_dead(set.owner)) return false;
    reach(set.owner);
    for (const Root& root : set.roots) root.is_conservative ? hold(root.expected.target) : reach(root.expected.target);
    return true;
  }

  // To a young collection, all the fields of an old object are strong.
  void scan(Object& object) {
    const Layout& layout = *object.layout;
    const bool has_key = layout.key != 0 && layout.key < object.words.size() && (is_full_ || !object.is_old);
    Object* const key = has_key ? object.words[layout.key].target : nullptr;
    const bool waits = is_dead(key);
    for (std::size_t word = 1; word < object.words.size(); ++word) {
      if (!waits || !is_weak_word(layout, word)) reach(object.words[word].target);
    }
    if (waits && layout.dependents.empty()) weak_references_.push_back(&object);
    if (waits && !layout.dependents.empty()) ephemerons_by_key_.emplace(key, &object);

    const auto [first, last] = ephemerons_by_key_.equal_range(&object);
    for (auto entry = first; entry != last; ++entry) {
      for (const Word& word : entry->second->words) reach(word.target);
      ++graph_.coverage.ephemerons_kept_late;
    }
    ephemerons_by_key_.erase(first, last);
  }

  void reach_strays(bool (*was_kept_by_now)(const Object&)) {
    if (!graph_.has_stray_roots) return;
    for (const auto& object : graph_.objects) {
      if (object->reported == object->address && was_kept_by_now(*object)) reach(object.get());
    }
    converge();
  }

  void clear(Object& object) const {
    for (std::size_t word = 1; word < std::min<std::size_t>(object.words.size(), 64); ++word) {
      if (!is_weak_word(*object.layout, word)) continue;
      object.words[word] = {object.kind_of(word) == WordKind::kValue ? graph_.cleared_value : 0};
    }
  }

  void clear_weak_references() {
    for (Object* reference : weak_references_) {
      if (!is_dead(reference->words[reference->layout->key].target)) continue;
      clear(*reference);
      ++graph_.coverage.weak_references_cleared;
    }
    weak_references_.clear();
  }

  void clear_weak_handles() {
    for (WeakHandle& weak : graph_.weak_handles) {
      if (!is_dead(weak.target)) continue;
      weak.target = nullptr;
      ++graph_.coverage.weak_handles_cleared;
    }
  }

  void queue_finalizers() {
    for (auto& [data, finalizer] : graph_.finalizers) {
      if (!is_dead(finalizer.object)) continue;
      finalizer.is_queued = true;
      ++graph_.coverage.finalizers_queued;
    }
    for (const auto& [data, finalizer] : graph_.finalizers) reach(finalizer.object);
  }

  void clear_the_rest() {
    for (const auto& [key, ephemeron] : ephemerons_by_key_) clear(*ephemeron);
    graph_.coverage.ephemerons_cleared += ephemerons_by_key_.size();
    for (Root& root : graph_.weak_roots) {
      if (!is_dead(root.expected.target)) continue;
      root.expected = {};
      ++graph_.coverage.weak_roots_cleared;
    }
    for (RootSet* set : waiting_sets_) *set = {.has_died = true};
    graph_.coverage.owned_sets_died +=
        std::erase_if(graph_.root_sets, [](const RootSet* set) { return set->has_died; });
  }

  Graph& graph_;
  const bool is_full_;
  std::vector<RootSet*> waiting_sets_;
  std::vector<Object*> unscanned_, weak_references_;
  std::unordered_multimap<const Object*, Object*> ephemerons_by_key_;
};

}  // namespace

void Graph::collect(bool is_full) { Trace(*this, is_full).run(); }

Object* Graph::object_at(std::uintptr_t address) const {
  const auto found = std::ranges::find_if(objects, [&](const auto& object) { return object->holds(address); });
  return found == objects.end() ? nullptr : found->get();
}

std::size_t Graph::queued_finalizers() const {
  return std::ranges::count_if(finalizers, [](const auto& entry) { return entry.second.is_queued; });
}

}  // namespace tally::fuzz
