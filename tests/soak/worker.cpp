#include "soak/worker.h"

#include <cstring>
#include <thread>

#include "guest/process.h"

namespace tally::soak {
namespace {

using test::Array;
using test::insist;
using test::Node;
using test::require;
using test::Rooted;

constexpr std::size_t kTiedBytes = 10'000;

bool is_whole(const Node* list) { return list == nullptr || test::counts_down_from(list, list->number); }

char* body_of(void* object) { return static_cast<char*>(object) + sizeof(tally_header); }

}  // namespace

Plan mixed_plan(std::size_t scale) {
  using enum Chore;
  Plan plan{{kCollect, kCollect, kAuditWalk}, scale};
  for (int i = 0; i < 4; ++i) {
    plan.chores.insert(plan.chores.end(), {kGarbage, kGarbage, kShelve, kShelve, kInspect, kStores, kLarge, kParcels,
                                           kScratch, kMortals, kBlock, kReattach});
  }
  return plan;
}

void Worker::do_chores(std::size_t count) {
  // In the order of Chore.
  static constexpr std::array kDeeds{&Worker::make_garbage, &Worker::shelve,       &Worker::inspect,
                                     &Worker::store_young,  &Worker::make_large,   &Worker::send_parcels,
                                     &Worker::use_scratch,  &Worker::make_mortals, &Worker::block,
                                     &Worker::reattach,     &Worker::collect,      &Worker::audit_walk};
  for (; count != 0; --count) {
    (this->*kDeeds[static_cast<std::size_t>(plan_.chores[below(plan_.chores.size())])])();
    tally_poll(self_);
  }
}

void Worker::count_object(std::size_t size, bool is_fixed) {
  const tally_space small = is_fixed ? TALLY_SPACE_NON_MOVABLE : TALLY_SPACE_OBJECT;
  workshop_.tallied[size > TALLY_MAX_SMALL_SIZE ? TALLY_SPACE_HUMONGOUS : small].allocate(size);
}

void* Worker::allocate(tally_type type, std::size_t size) {
  const bool is_fixed = type == workshop_.fixed_type;
  void* object = is_fixed ? tally_alloc_non_movable(self_, type, size) : tally_alloc(self_, type, size);
  require(object != nullptr);
  count_object(size, is_fixed);
  return object;
}

void Worker::grow(Rooted<Node>& list, std::size_t length) {
  const std::size_t size = sizeof(Node) + 8 * below(8);
  require(test::grow_list(self_, list, length, size) == length);
  workshop_.tallied[TALLY_SPACE_OBJECT].allocate(length * size, length);
}

void Worker::make_garbage() {
  Rooted<Node> list(self_);
  const std::size_t length = below(plan_.scale);
  grow(list, length);
  insist(test::counts_down_from(list.get(), length), "a new list is whole");
}

void Worker::shelve() {
  Rooted<Node> list(self_);
  grow(list, below(plan_.scale));
  Array* const shelf = workshop_.shelf();
  Node** const slot = &shelf->slots()[below(Workshop::kShelfSlots)];
  const auto* const older = static_cast<const Node*>(tally_load(slot));
  insist(is_whole(older), "a list on the shelf is whole");
  if (tally_compare_and_swap(self_, shelf, slot, older, list.get()) != older)
    tally_store(self_, shelf, slot, list.get());
}

void Worker::inspect() {
  const Rooted<Node> list(self_, tally_load(&workshop_.shelf()->slots()[below(Workshop::kShelfSlots)]));
  if (list.get() == nullptr) return;
  const std::uint64_t hash = tally_identity_hash(list.get());
  const Node* const pinned = below(2) == 0 ? list.get() : nullptr;
  require(pinned == nullptr || tally_pin(self_, pinned) == TALLY_OK);
  make_garbage();
  insist(pinned == nullptr || (pinned == list.get() && tally_unpin(self_, pinned) == TALLY_OK), "a pin holds");
  insist(tally_identity_hash(list.get()) == hash, "a hash holds");
  insist(is_whole(list.get()), "another thread's list is whole");
}

void Worker::store_young() {
  const std::size_t length = 1 + below(plan_.scale);
  const Rooted<Array> array(self_, allocate(test::kArray, Array::size_for(length)));
  for (std::size_t i = 0; i < 2 * length; ++i) test::store_new_node(self_, array, i % length, i);
  workshop_.tallied[TALLY_SPACE_OBJECT].allocate(2 * length * sizeof(Node), 2 * length);
  for (std::size_t i = 0; i < length; ++i) insist(array->slots()[i]->number == length + i, "a stored object is there");
}

void Worker::make_large() {
  const std::size_t fixed_size = 16 + 8 * below(200);
  const Rooted<void> fixed(self_, allocate(workshop_.fixed_type, fixed_size));
  const void* const place = fixed.get();
  const std::size_t size = 8192 + 64 * below(plan_.scale);
  void* blob = allocate(test::kBlob, size);
  const std::size_t last = size - sizeof(tally_header) - 1;
  insist(body_of(blob)[0] == 0 && body_of(blob)[last] == 0, "a new object is zeroed");
  std::memset(body_of(blob), 1, last + 1);
  blob = tally_resize(self_, blob, 2 * size);
  require(blob != nullptr);
  count_object(2 * size);
  insist(body_of(blob)[last] == 1 && body_of(blob)[last + 1] == 0, "a resized object is copied and padded");
  insist(fixed.get() == place, "a non-movable object stays");
}

void Worker::send_parcels() {
  for (std::size_t left = below(plan_.scale / 4); left != 0; --left) {
    const tally_space space = below(2) == 0 ? TALLY_SPACE_MANUAL : TALLY_SPACE_INTERNAL;
    Tallied& tallied = workshop_.tallied[space];
    auto size = static_cast<std::uint32_t>(16 + below(below(64) == 0 ? 40'000 : 300));
    void* block = tally_pool_alloc(workshop_.pool(space), size, below(2) == 0 ? test::kBlob : 0);
    tallied.allocate(size);
    if (block != nullptr && below(8) == 0) {
      block = tally_pool_realloc(workshop_.pool(space), block, size, 2 * size, 0);
      tallied.free(size);
      tallied.allocate(size *= 2);
    }
    require(block != nullptr);
    auto* parcel = new (std::memset(block, static_cast<int>(size % 256), size)) Parcel{space, size};
    workshop_.open(workshop_.mailboxes[below(workshop_.mailboxes.size())].exchange(parcel));
  }
}

void Worker::use_scratch() {
  tally_heap* const heap = workshop_.heap.get();
  tally_arena* const arena = tally_arena_new(heap);
  tally_frames* const frames = tally_frames_new(heap, 0);
  const std::size_t size = 8 + 8 * below(40);
  tally_code* const code = tally_code_alloc(heap, size);
  require(arena != nullptr && frames != nullptr && code != nullptr);
  const std::size_t count = below(plan_.scale / 4);
  for (std::size_t i = 0; i < count; ++i) {
    void* const block = tally_arena_alloc(arena, size);
    void* const frame = tally_frames_push(frames, size);
    require(block != nullptr && frame != nullptr);
    std::memcpy(frame, std::memset(block, 1, size), size);
    if (below(2) == 0) tally_frames_pop(frames, frame);
    if (below(100) == 0) tally_arena_reset(arena);
  }
  tally_code_free(code);
  tally_frames_free(frames);
  tally_arena_free(arena);
  for (const tally_space space : {TALLY_SPACE_COMPILER, TALLY_SPACE_FRAMES, TALLY_SPACE_CODE}) {
    const std::size_t blocks = space == TALLY_SPACE_CODE ? 1 : count;
    workshop_.tallied[space].allocate(blocks * size, blocks);
    workshop_.tallied[space].free(blocks * size);
  }
}

void Worker::make_mortals() {
  const auto finalize = [](tally_mutator*, void* object, void* workshop) {
    insist(is_whole(static_cast<const Node*>(object)), "a finalizer's object is whole");
    static_cast<Workshop*>(workshop)->finalizers_due.fetch_sub(1, std::memory_order_relaxed);
  };
  const auto release = [](void* tallied) { static_cast<Tallied*>(tallied)->free(kTiedBytes); };
  Tallied& external = workshop_.tallied[TALLY_SPACE_EXTERNAL];

  Rooted<Node> list(self_);
  grow(list, 1 + below(20));
  tally_weak* const weak = tally_weak_new(self_, list.get());
  tally_handle* const handle = tally_handle_new(self_, list.get());
  require(weak != nullptr && handle != nullptr &&
          tally_finalizer_add(self_, list.get(), finalize, &workshop_) != nullptr &&
          tally_external_tie(self_, list.get(), kTiedBytes, release, &external) != nullptr);
  workshop_.finalizers_due.fetch_add(1, std::memory_order_relaxed);
  external.allocate(kTiedBytes);
  list.set(nullptr);
  make_garbage();
  insist(tally_weak_get(weak) == tally_handle_get(handle), "a weak handle follows a live object");
  tally_handle_free(self_, handle);
  tally_weak_free(self_, weak);
  tally_finalizers_run(self_, 4);
}

void Worker::block() {
  Rooted<Node> list(self_);
  grow(list, 10);
  tally_leave(self_);
  std::this_thread::yield();
  tally_enter(self_);
  insist(test::counts_down_from(list.get(), 10), "a root is kept while its thread has left");
}

void Worker::reattach() {
  if (below(2) == 0) tally_leave(self_);
  tally_detach(self_);
  self_ = tally_attach(workshop_.heap.get());
  require(self_ != nullptr);
}

void Worker::collect() {
  constexpr std::array kKinds{TALLY_COLLECT_YOUNG, TALLY_COLLECT_YOUNG, TALLY_COLLECT_FULL, TALLY_COLLECT_COMPACT};
  const auto discard = [](const char*, std::size_t, void*) { return true; };
  if (below(8) == 0) return require(tally_snapshot_stream(self_, discard, nullptr, 0) == TALLY_OK);
  if (below(3) != 0) return tally_collect(self_, kKinds[below(kKinds.size())]);
  const Rooted<Node> node(self_, allocate(test::kNode, sizeof(Node)));
  const void* const found = tally_find_object(self_, &node->number);
  insist(found == node.get(), "an address leads to its object");
}

void run_workers(Workshop& workshop, const Plan& plan, std::size_t threads, std::size_t chores_each, std::uint64_t seed,
                 const std::function<void()>& meanwhile) {
  std::atomic<std::size_t> finished = 0;  // Relaxed: see Tallied.
  tally_leave(workshop.heap.self());
  {
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (std::size_t index = 0; index < threads; ++index) {
      workers.emplace_back([&, index] {
        Worker worker(workshop, tally_attach(workshop.heap.get()), plan, seed * threads + index);
        require(worker.self() != nullptr);
        worker.do_chores(chores_each);
        if (index % 2 == 0) tally_detach(worker.self());
        finished.fetch_add(1, std::memory_order_relaxed);
      });
    }
    while (meanwhile) {
      meanwhile();
      if (finished.load(std::memory_order_relaxed) == threads) break;
    }
  }
  tally_enter(workshop.heap.self());
}

void work_in_child(Workshop& workshop, const Plan& plan, std::uint64_t seed, const std::function<void()>& then) {
  const pid_t child = test::start_child([&] {
    tally_enter(workshop.heap.self());
    Worker worker(workshop, workshop.heap.self(), plan, seed);
    worker.do_chores(10);
    workshop.compare_with_walk(worker.self());
    tally_release_free_memory(workshop.heap.get());
    if (then) then();
  });
  insist(test::succeeds(child), "a forked child carries on");
}

}  // namespace tally::soak
