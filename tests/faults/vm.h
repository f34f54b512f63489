// A small VM that carries on after any failure, and keeps its own books.
#pragma once

#include <array>
#include <atomic>

#include "base/check.h"
#include "base/os.h"
#include "faults/sweep.h"
#include "mem/count.h"
#include "support/test_heap.h"

namespace tally::test {

// Counts what a heap has from `malloc`. If `cgroup_root` is set, the control groups are read there, each time.
class MeteredOs final : public Os {
 public:
  void* try_allocate(std::size_t bytes) noexcept override;
  void deallocate(void* block, std::size_t bytes) noexcept override;
  [[nodiscard]] CgroupBounds cgroup_bounds() const override;

  std::atomic<std::uint64_t> malloced_bytes = 0;
  std::string cgroup_root;
};

// It has the types of a TestHeap, and runs under --gc-verify.
class Vm {
 public:
  Vm() = default;
  explicit Vm(const Flags& flags) { check(try_start(*make_options(flags)), "the VM starts"); }
  Vm(const Vm&) = delete;
  Vm& operator=(const Vm&) = delete;
  ~Vm() { destroy(); }

  // `scanned` is as for tally_scan_conservatively.
  [[nodiscard]] bool try_start(tally_options& options, unsigned scanned = 0);
  void destroy();

  // Books the block, unless it is null.
  template <class Block>
  Block* booked(Block* block, tally_space space, std::size_t bytes) {
    if (given(block) != nullptr) allocated[space] += Count::one(bytes);
    return block;
  }
  [[nodiscard]] void* try_allocate(tally_type type, std::size_t bytes, bool non_movable = false);
  // Adds a node to `list`, if there is room.
  void keep_node(std::size_t bytes = sizeof(Node), bool non_movable = false);

  // Takes a few blocks of every space that the VM frees by hand, and ties bytes to the head of `list`.
  void stock_up();
  // Checks what those blocks hold. Those of the pools go, as destroying the heap does not free them.
  void free_pool_blocks();
  // Frees all of them, and drops `list`.
  void let_go();

  // These two are not refused anything.
  // The books are the VM's own, the verifier passes, and the list is whole.
  void audit();
  // After `let_go`: once it is trimmed, the heap is charged for its tables alone, and exactly.
  void audit_empty();

  MeteredOs os;
  tally_heap* heap = nullptr;
  tally_mutator* self = nullptr;
  Node* list = nullptr;
  std::uint64_t length = 0;
  tally_code* code = nullptr;
  std::array<Count, TALLY_SPACE_COUNT> allocated;

 private:
  struct PoolBlock {
    tally_pool* pool;
    char* bytes;
    std::size_t size;
  };

  void stock_pool(tally_space space, PoolBlock* blocks);

  tally_root root_{};
  std::array<PoolBlock, 6> pool_blocks_{};
  tally_arena* arena_ = nullptr;
  tally_frames* frames_ = nullptr;
  bool has_declared_ = false;
  int open_ties_ = 0;
};

inline constexpr std::uint64_t kCodeWord = 0x0123456789abcdef;  // What `code` starts with.

}  // namespace tally::test
