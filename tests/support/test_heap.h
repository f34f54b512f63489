// A heap for tests, used through the public API alone.
#pragma once

#include <tally/tally.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace tally::test {

inline constexpr std::size_t kKiB = std::size_t{1} << 10;
inline constexpr std::size_t kMiB = std::size_t{1} << 20;

using Flags = std::vector<std::string>;
using Options = std::unique_ptr<tally_options, decltype(&tally_options_free)>;
using OwnedHeap = std::unique_ptr<tally_heap, decltype(&tally_heap_destroy)>;

// For set-up that must succeed. GoogleTest reports the exception as the test's failure.
inline void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error(tally_last_error());
}

inline Options make_options(const Flags& flags = {}) {
  Options options(tally_options_new(), tally_options_free);
  for (const std::string& flag : flags) require(tally_options_offer(options.get(), flag.c_str()) == TALLY_OFFER_TAKEN);
  return options;
}

inline OwnedHeap make_heap(const Flags& flags = {}) {
  tally_heap* heap = nullptr;
  require(tally_heap_create(make_options(flags).get(), &heap) == TALLY_OK);
  return {heap, tally_heap_destroy};
}

inline std::uintptr_t address_of(const void* object) { return reinterpret_cast<std::uintptr_t>(object); }

struct Node {
  tally_header header;
  Node* next;
  Node* other;
  std::uint64_t number;
};

struct Array {
  tally_header header;

  static constexpr std::size_t size_for(std::size_t length) { return sizeof(Array) + length * sizeof(Node*); }
  Node** slots() { return reinterpret_cast<Node**>(this + 1); }
};

// The types of every TestHeap, in the order it registers them. A blob has no references.
inline constexpr tally_type kNode = 1;
inline constexpr tally_type kArray = 2;
inline constexpr tally_type kBlob = 3;

// A scoped root.
template <class Object>
class Rooted {
 public:
  explicit Rooted(tally_mutator* self, void* object = nullptr) : self_(self), object_(static_cast<Object*>(object)) {
    tally_root_push(self_, &root_, &object_);
  }
  Rooted(const Rooted&) = delete;
  Rooted& operator=(const Rooted&) = delete;
  ~Rooted() { tally_root_pop(self_, &root_); }

  void set(void* object) { object_ = static_cast<Object*>(object); }
  [[nodiscard]] Object* get() const { return object_; }
  Object* operator->() const { return object_; }

 private:
  tally_mutator* self_;
  Object* object_;
  tally_root root_{};
};

inline Node* new_node(tally_mutator* self, std::uint64_t number = 0) {
  auto* node = static_cast<Node*>(tally_alloc(self, kNode, sizeof(Node)));
  require(node != nullptr);
  node->number = number;
  return node;
}

inline Array* new_array(tally_mutator* self, std::size_t length) {
  auto* array = static_cast<Array*>(tally_alloc(self, kArray, Array::size_for(length)));
  require(array != nullptr);
  return array;
}

inline void store_new_node(tally_mutator* self, const Rooted<Array>& array, std::size_t index, std::uint64_t number) {
  const Node* node = new_node(self, number);
  tally_store(self, array.get(), &array->slots()[index], node);
}

inline void make_garbage(tally_mutator* self, std::size_t nodes) {
  for (std::size_t i = 0; i < nodes; ++i) new_node(self);
}

// Prepends up to `count` nodes of `size` bytes, each numbered one above the next. Gives how many there was room for.
inline std::size_t grow_list(tally_mutator* self, Rooted<Node>& list, std::size_t count,
                             std::size_t size = sizeof(Node)) {
  for (std::size_t i = 0; i < count; ++i) {
    auto* node = static_cast<Node*>(tally_alloc(self, kNode, size));
    if (node == nullptr) return i;
    node->next = list.get();
    node->number = node->next == nullptr ? 1 : node->next->number + 1;
    list.set(node);
  }
  return count;
}

// Whether `list` is as grow_list made it.
inline bool counts_down_from(const Node* list, std::uint64_t first) {
  for (; list != nullptr && list->number == first; list = list->next) --first;
  return list == nullptr && first == 0;
}

// A heap with the three types above, and the creating thread attached.
class TestHeap {
 public:
  // `scanned` is as for tally_scan_conservatively.
  explicit TestHeap(const Flags& flags = {}, unsigned scanned = 0) : heap_(make_heap(flags)) {
    if (scanned != 0) require(tally_scan_conservatively(get(), scanned) == TALLY_OK);
    add_type({.name = "node", .refs = TALLY_REF(Node, next) | TALLY_REF(Node, other)});
    add_type({.name = "array", .tail_refs = sizeof(Array)});
    add_type({.name = "blob"});
    self_ = tally_attach(get());
    require(self_ != nullptr);
  }

  [[nodiscard]] tally_heap* get() const { return heap_.get(); }
  [[nodiscard]] tally_mutator* self() const { return self_; }

  tally_type add_type(const tally_type_info& info) const {
    const tally_type type = tally_type_register(get(), &info);
    require(type != 0);
    return type;
  }

  void collect(tally_collect_kind kind = TALLY_COLLECT_FULL) const { tally_collect(self_, kind); }

  [[nodiscard]] tally_stats stats() const { return tally_stats_read(get()); }
  [[nodiscard]] tally_space_stats space(tally_space which = TALLY_SPACE_OBJECT) const {
    return tally_space_stats_read(get(), which);
  }
  [[nodiscard]] tally_gc_stats gc() const { return tally_gc_stats_read(get()); }
  [[nodiscard]] std::uint64_t collections_for(tally_cause cause) const {
    return tally_cause_timing_read(get(), cause).count;
  }

  // Runs `work(mutator, index)` on new attached threads, and waits for them outside the heap.
  void run_threads(std::size_t count, const std::function<void(tally_mutator*, std::size_t)>& work) const {
    tally_leave(self_);
    std::vector<std::thread> threads;
    threads.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
      threads.emplace_back([&, index] {
        tally_mutator* mutator = tally_attach(get());
        require(mutator != nullptr);
        work(mutator, index);
        tally_detach(mutator);
      });
    }
    for (std::thread& thread : threads) thread.join();
    tally_enter(self_);
  }

 private:
  OwnedHeap heap_;
  tally_mutator* self_ = nullptr;
};

// Keeps the events that a heap's listeners hear.
class EventLog {
 public:
  explicit EventLog(tally_heap* heap) : heap_(heap) { require(tally_listener_add(heap_, hear, this) == TALLY_OK); }
  EventLog(const EventLog&) = delete;
  EventLog& operator=(const EventLog&) = delete;
  ~EventLog() { tally_listener_remove(heap_, hear, this); }

  [[nodiscard]] const std::vector<tally_gc_event>& all() const { return all_; }
  [[nodiscard]] const std::vector<tally_gc_event>& ends() const { return ends_; }

 private:
  static void hear(const tally_gc_event* event, void* data) {
    auto* log = static_cast<EventLog*>(data);
    log->all_.push_back(*event);
    if (event->event == TALLY_EVENT_COLLECTION_END) log->ends_.push_back(*event);
  }

  tally_heap* heap_;
  std::vector<tally_gc_event> all_, ends_;
};

}  // namespace tally::test
