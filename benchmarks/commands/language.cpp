#include <fmt/core.h>
#include <gc/gc.h>

#include <algorithm>
#include <functional>
#include <random>

#include "commands/commands.h"
#include "harness/turns.h"
#include "rivals/tally_rival.h"

namespace tally::bench {
namespace {

struct Item {
  tally_header header;
  tally_weak_link link;
  Item *key, *value;
};

enum : tally_type { kCell = 1, kWeakCell, kEphemeron, kVector };

void ignore(tally_mutator* /*self*/, void* /*object*/, void* /*data*/) {}

// A heap with a rooted vector of cells.
class Cells {
 public:
  explicit Cells(std::size_t count) : count_(count) {
    tally_heap* heap = rival_.heap();
    constexpr std::uint64_t kKey = TALLY_REF(Item, key);
    constexpr std::uint64_t kValue = TALLY_REF(Item, value);
    for (const tally_type_info& info : std::initializer_list<tally_type_info>{
             {.name = "cell", .refs = kKey | kValue},
             {.name = "weak", .refs = kKey | kValue, .weak = kKey},
             {.name = "ephemeron", .refs = kKey | kValue, .weak = kKey, .dependents = kValue},
             {.name = "vector", .tail_refs = sizeof(tally_header)}}) {
      tally_type_register(heap, &info);
    }
    self = static_cast<tally_mutator*>(allocated(tally_attach(heap)));
    vector_ = tally_handle_new(self, allocated(tally_alloc(self, kVector, (count + 1) * sizeof(void*))));
    for (std::size_t i = 0; i < count; ++i) set(i, make());
  }

  Item* make(tally_type type = kCell) const {
    return static_cast<Item*>(allocated(tally_alloc(self, type, sizeof(Item))));
  }
  Item*& at(std::size_t index) const { return static_cast<Item**>(tally_handle_get(vector_))[index + 1]; }
  void set(std::size_t index, const Item* cell) const {
    tally_store(self, tally_handle_get(vector_), &at(index), cell);
  }
  void for_each(const std::function<void(std::size_t)>& visit) const {
    for (std::size_t i = 0; i < count_; ++i) visit(i);
  }
  // Puts a cell of that type in front of the one at `index`.
  void wrap(std::size_t index, tally_type type) const {
    Item* cell = make(type);
    cell->key = cell->value = at(index);
    set(index, cell);
  }
  double collect(tally_collect_kind kind) const {
    return nanoseconds_of([&] { tally_collect(self, kind); });
  }

  tally_mutator* self;

 private:
  TallyRival rival_{{}};
  std::size_t count_;
  tally_handle* vector_;
};

void park_a_fiber(const Cells& cells, std::size_t index) {
  const tally_roots_fn visit = [](tally_visitor* visitor, void* /*data*/) {
    void* local = nullptr;
    tally_visit(visitor, &local);
  };
  const tally_stack_info info{.roots = visit, .owner = cells.at(index)};
  tally_stack_switch(cells.self, static_cast<tally_stack*>(allocated(tally_stack_new(cells.self, &info))), nullptr,
                     nullptr);
  tally_stack_switch(cells.self, nullptr, nullptr, nullptr);
}

void print_pauses(std::size_t count, unsigned runs, TableStyle style) {
  using Add = std::function<void(const Cells&, std::size_t)>;
  const std::vector<std::pair<const char*, Add>> kinds = {
      {"plain objects", [](const Cells&, std::size_t) {}},
      {"weak references", [](const Cells& cells, std::size_t i) { cells.wrap(i, kWeakCell); }},
      {"ephemerons", [](const Cells& cells, std::size_t i) { cells.wrap(i, kEphemeron); }},
      {"weak handles", [](const Cells& cells, std::size_t i) { allocated(tally_weak_new(cells.self, cells.at(i))); }},
      {"finalizers", [](const Cells& cells,
                        std::size_t i) { allocated(tally_finalizer_add(cells.self, cells.at(i), ignore, nullptr)); }},
      {"handles", [](const Cells& cells, std::size_t i) { allocated(tally_handle_new(cells.self, cells.at(i))); }},
      {"pins", [](const Cells& cells, std::size_t i) { tally_pin(cells.self, cells.at(i)); }},
      {"parked fibers", park_a_fiber}};
  std::vector<Row> rows = {
      {"old", "young us, 10", fmt::format("young us, {}", count), "ratio", fmt::format("full ms, {}", count)}};
  for (const auto& kind : kinds) {
    const std::array<Cells, 2> heaps = {Cells(10), Cells(count)};
    for (const Cells& cells : heaps) cells.for_each([&](std::size_t i) { kind.second(cells, i); });
    Samples full(runs);
    std::ranges::generate(full, [&] { return heaps[1].collect(TALLY_COLLECT_FULL); });
    const auto young = take_turns(heaps.size(), 100 * runs, [&](std::size_t heap) {
      for (int i = 0; i < 1000; ++i) heaps[heap].make();
      return heaps[heap].collect(TALLY_COLLECT_YOUNG);
    });
    rows.push_back({kind.first, number(median(young[0]) / 1e3, 2), number(median(young[1]) / 1e3, 2),
                    multiple(median(young[1]) / median(young[0])), number(median(full) / 1e6, 1)});
  }
  print_table(rows, 1, style);
}

// Each ephemeron's value is the key of another, in no order.
double chain_nanoseconds(std::size_t length) {
  const Cells cells(length);
  std::vector<std::size_t> order(length);
  for (std::size_t i = 0; i < length; ++i) order[i] = i;
  std::ranges::shuffle(order, std::mt19937(length));
  tally_handle* first = tally_handle_new(cells.self, cells.at(order[0]));
  for (std::size_t i = 0; i + 1 < length; ++i) {
    Item* link = cells.make(kEphemeron);
    link->key = cells.at(order[i]);
    link->value = cells.at(order[i + 1]);
    cells.set(order[i], link);
  }
  cells.collect(TALLY_COLLECT_FULL);
  const double nanoseconds = cells.collect(TALLY_COLLECT_FULL);
  if (cells.at(order[length / 2])->value == nullptr) fail("a live ephemeron was cleared");
  tally_handle_free(cells.self, first);
  return nanoseconds;
}

struct Operation {
  const char* name;
  std::function<void(const Cells&, std::size_t count)> tally;
  std::function<void(void** objects, std::size_t count)> boehm = nullptr;
};

std::vector<Operation> operations() {
  return {{"allocate, add a finalizer, collect, run it",
           [](const Cells& cells, std::size_t count) {
             for (std::size_t i = 0; i < count; ++i) {
               tally_finalizer_add(cells.self, cells.make(), ignore, nullptr);
               if (i % 1024 == 0) tally_finalizers_run(cells.self, SIZE_MAX);
             }
           },
           [](void**, std::size_t count) {
             for (std::size_t i = 0; i < count; ++i) {
               GC_register_finalizer_no_order(GC_malloc(sizeof(Item)), [](void*, void*) {}, nullptr, nullptr, nullptr);
             }
           }},
          {"make and free a weak handle",
           [](const Cells& cells, std::size_t count) {
             for (std::size_t i = 0; i < count; ++i)
               tally_weak_free(cells.self, tally_weak_new(cells.self, cells.at(i)));
           },
           [](void** objects, std::size_t count) {
             void* link = nullptr;
             for (std::size_t i = 0; i < count; ++i) {
               GC_general_register_disappearing_link(&link, objects[i]);
               GC_unregister_disappearing_link(&link);
             }
           }},
          {"find the object at an address",
           [](const Cells& cells, std::size_t count) {
             for (std::size_t i = 0; i < count; ++i) allocated(tally_find_object(cells.self, &cells.at(i)->value));
           },
           [](void** objects, std::size_t count) {
             for (std::size_t i = 0; i < count; ++i) allocated(GC_base(&static_cast<Item*>(objects[i])->value));
           }},
          {"pin and unpin",
           [](const Cells& cells, std::size_t count) {
             for (std::size_t i = 0; i < count; ++i) {
               tally_pin(cells.self, cells.at(i));
               tally_unpin(cells.self, cells.at(i));
             }
           }},
          {"identity hash",
           [](const Cells& cells, std::size_t count) {
             for (std::size_t i = 0; i < count; ++i) tally_identity_hash(cells.at(i));
           }},
          {"switch stacks", [](const Cells& cells, std::size_t count) {
             const tally_stack_info info{};
             tally_stack* stack = tally_stack_new(cells.self, &info);
             for (std::size_t i = 0; i < count; ++i)
               tally_stack_switch(cells.self, i % 2 == 0 ? stack : nullptr, [](void*) {}, nullptr);
             tally_stack_switch(cells.self, nullptr, nullptr, nullptr);
           }}};
}

void print_operations(std::size_t count, unsigned runs, TableStyle style) {
  GC_INIT();
  auto** objects = static_cast<void**>(allocated(GC_malloc_uncollectable(count * sizeof(void*))));
  std::generate_n(objects, count, [] { return GC_malloc(sizeof(Item)); });
  const Cells cells(count);
  std::vector<Row> rows = {{"operation", "Tally ns", "Boehm ns"}};
  const auto each = [](const Samples& times, std::size_t over) {
    return number(median(times) / static_cast<double>(over), 1);
  };
  for (const Operation& operation : operations()) {
    const auto times = take_turns(operation.boehm ? 2 : 1, runs, [&](std::size_t index) {
      return nanoseconds_of([&] { index == 0 ? operation.tally(cells, count) : operation.boehm(objects, count); });
    });
    rows.push_back({operation.name, each(times[0], count), operation.boehm ? each(times[1], count) : "-"});
  }
  for (const std::size_t length : {count / 10, count}) {
    Samples times(runs);
    std::ranges::generate(times, [&] { return chain_nanoseconds(length); });
    rows.push_back({fmt::format("trace an ephemeron of a shuffled chain of {}", length), each(times, length), "-"});
  }
  print_table(rows, 1, style);
}

}  // namespace

int measure_language(const Plan& plan) {
  const auto count = static_cast<std::size_t>(1e6 * plan.scale);
  print_pauses(count, plan.runs, plan.style);
  fmt::print("\n");
  print_operations(count, plan.runs, plan.style);
  return 0;
}

}  // namespace tally::bench
