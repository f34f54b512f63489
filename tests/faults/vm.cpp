#include "faults/vm.h"

#include <cstring>

#include "api/heap.h"
#include "support/poller.h"

namespace tally::test {
namespace {

constexpr std::size_t kDeclaredBytes = 5000;
constexpr char kFilling = 'x';
constexpr std::array<tally_type_info, 3> kTestTypes{{
    {.name = "node", .refs = TALLY_REF(Node, next) | TALLY_REF(Node, other)},
    {.name = "array", .tail_refs = sizeof(Array)},
    {.name = "blob"},
}};

}  // namespace

void* MeteredOs::try_allocate(std::size_t bytes) noexcept {
  void* block = Os::try_allocate(bytes);
  if (block != nullptr) malloced_bytes += bytes;
  return block;
}

void MeteredOs::deallocate(void* block, std::size_t bytes) noexcept {
  malloced_bytes -= bytes;
  Os::deallocate(block, bytes);
}

CgroupBounds MeteredOs::cgroup_bounds() const {
  return cgroup_root.empty() ? Os::cgroup_bounds() : read_cgroup_bounds(cgroup_root);
}

bool Vm::try_start(tally_options& options, unsigned scanned) {
  options.gc.verify = true;
  if (!succeeded(create_heap(options, os, &heap))) return false;
  if (scanned != 0 && !succeeded(tally_scan_conservatively(heap, scanned))) return false;
  for (const tally_type_info& info : kTestTypes) {
    if (!succeeded(tally_type_register(heap, &info) != 0)) return false;
  }
  self = given(tally_attach(heap));
  if (self != nullptr) tally_root_push(self, &root_, &list);
  return self != nullptr;
}

void Vm::destroy() {
  tally_heap_destroy(std::exchange(heap, nullptr));
  check(os.malloced_bytes == 0, "a heap's tables go with it");
  check(open_ties_ == 0, "each tie is released once");
}

void* Vm::try_allocate(tally_type type, std::size_t bytes, bool non_movable) {
  const tally_space space = Allocator::Request{type, bytes, true, non_movable}.space();
  return booked((non_movable ? tally_alloc_non_movable : tally_alloc)(self, type, bytes), space, bytes);
}

void Vm::keep_node(std::size_t bytes, bool non_movable) {
  auto* node = static_cast<Node*>(try_allocate(kNode, bytes, non_movable));
  if (node == nullptr) return;
  check(node->other == nullptr && node->number == 0, "a new object is zeroed");
  node->next = std::exchange(list, node);
  node->number = ++length;
}

void Vm::stock_pool(tally_space space, PoolBlock* blocks) {
  tally_pool* pool = given(tally_pool_open(heap, space));
  if (pool == nullptr) return;
  for (const std::size_t size : {24, 3000, 20'000}) {
    PoolBlock& block = *blocks++;
    block = {pool, booked(static_cast<char*>(tally_pool_alloc(pool, size, kBlob)), space, size), size};
    if (block.bytes == nullptr) continue;
    std::memset(block.bytes, kFilling, size);
    if (void* grown = booked(tally_pool_realloc(pool, block.bytes, size, 3 * size, kNode), space, 3 * size)) {
      block = {pool, static_cast<char*>(grown), 3 * size};
    }
  }
}

void Vm::stock_up() {
  stock_pool(TALLY_SPACE_MANUAL, pool_blocks_.data());
  stock_pool(TALLY_SPACE_INTERNAL, &pool_blocks_[pool_blocks_.size() / 2]);

  arena_ = given(tally_arena_new(heap));
  frames_ = given(tally_frames_new(heap, 0));
  for (const std::size_t size : {64, 6000, 1 << 20}) {
    if (arena_ != nullptr) booked(tally_arena_alloc(arena_, size), TALLY_SPACE_COMPILER, size);
    if (frames_ != nullptr) booked(tally_frames_push(frames_, size), TALLY_SPACE_FRAMES, size);
  }

  code = booked(tally_code_alloc(heap, 64), TALLY_SPACE_CODE, 64);
  if (code != nullptr) {
    check(tally_code_write(code, 0, &kCodeWord, sizeof kCodeWord) == TALLY_OK, "a block can be written");
    succeeded(tally_code_publish(code));
  }
  tally_code_free(booked(tally_code_alloc(heap, 200'000), TALLY_SPACE_CODE, 200'000));

  has_declared_ = succeeded(tally_external_declare(self, kDeclaredBytes));
  if (has_declared_) allocated[TALLY_SPACE_EXTERNAL] += Count::one(kDeclaredBytes);
  if (list == nullptr) return;
  const tally_release_fn release = [](void* count) { --*static_cast<int*>(count); };
  if (booked(tally_external_tie(self, list, 700, release, &open_ties_), TALLY_SPACE_EXTERNAL, 700)) ++open_ties_;
}

void Vm::free_pool_blocks() {
  for (const PoolBlock& block : std::exchange(pool_blocks_, {})) {
    if (block.bytes == nullptr) continue;
    check(block.bytes[0] == kFilling && block.bytes[block.size / 3 - 1] == kFilling, "a block keeps its bytes");
    tally_pool_free(block.pool, block.bytes, block.size);
  }
}

void Vm::let_go() {
  free_pool_blocks();
  tally_arena_free(std::exchange(arena_, nullptr));
  tally_frames_free(std::exchange(frames_, nullptr));
  check(code == nullptr || std::memcmp(tally_code_address(code), &kCodeWord, sizeof kCodeWord) == 0, "code stays");
  tally_code_free(std::exchange(code, nullptr));
  if (std::exchange(has_declared_, false)) {
    check(tally_external_retract(heap, kDeclaredBytes) == TALLY_OK, "a declaration can be retracted");
  }
  list = nullptr;
  length = 0;
}

void Vm::audit() {
  const Truce truce;
  tally_collect(self, TALLY_COLLECT_YOUNG);
  tally_collect(self, TALLY_COLLECT_FULL);
  check(counts_down_from(list, length), "no object is lost");
  const tally_stats stats = tally_stats_read(heap);
  if (const std::string rule = broken_rule({}, stats); !rule.empty()) die("the books break a rule: %s", rule.c_str());
  for (int space = 0; space < TALLY_SPACE_METADATA; ++space) {
    const Count theirs{stats.spaces[space].allocated_bytes, stats.spaces[space].allocated_objects};
    if (theirs != allocated[space])
      die("the %s space is miscounted", tally_space_name(static_cast<tally_space>(space)));
  }
}

void Vm::audit_empty() {
  audit();
  const Truce truce;
  tally_trim(self);
  const tally_stats stats = tally_stats_read(heap);
  check(stats.total.footprint_bytes == os.malloced_bytes, "all that was freed has left the books");
  check(stats.total.committed_bytes == os.malloced_bytes, "every charge has been refunded");
}

}  // namespace tally::test
