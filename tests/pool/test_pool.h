#pragma once

#include <tally/tally.h>

#include <cstddef>
#include <vector>

#include "support/test_heap.h"

namespace tally::test {

struct Block {
  void* start = nullptr;
  std::size_t size = 0;
};

class TestPool {
 public:
  explicit TestPool(const Flags& flags = {}, tally_space space = TALLY_SPACE_MANUAL)
      : heap_(make_heap(flags)), space_(space), pool_(tally_pool_open(heap(), space)) {
    require(pool_ != nullptr);
  }

  [[nodiscard]] tally_heap* heap() const { return heap_.get(); }
  [[nodiscard]] tally_pool* get() const { return pool_; }
  [[nodiscard]] tally_space_stats stats() const { return tally_space_stats_read(heap(), space_); }

  [[nodiscard]] tally_type label(const char* name) const {
    const tally_type_info info{.name = name};
    return tally_type_register(heap(), &info);
  }

  [[nodiscard]] Block allocate(std::size_t size, tally_type label = 0) const {
    void* start = tally_pool_alloc(pool_, size, label);
    require(start != nullptr);
    return {start, size};
  }
  [[nodiscard]] std::vector<Block> fill(std::size_t size) const {
    std::vector<Block> blocks;
    while (void* start = tally_pool_alloc(pool_, size, 0)) blocks.push_back({start, size});
    return blocks;
  }
  void release(Block block) const { tally_pool_free(pool_, block.start, block.size); }
  void release(const std::vector<Block>& blocks) const {
    for (const Block block : blocks) release(block);
  }

 private:
  OwnedHeap heap_;
  tally_space space_;
  tally_pool* pool_;
};

}  // namespace tally::test
