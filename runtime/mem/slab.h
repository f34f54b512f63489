#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "base/check.h"
#include "base/two_way_list.h"
#include "mem/backing.h"

namespace tally {

// Small records that the VM makes by the million. They come a block at a time, so that few of them reach the books, and
// a block goes back once it is empty. Its owner guards it with a lock. Blocks come from a Backing, which leaves the
// reserve alone, or from a Metadata.
template <class T, class Source = Backing>
class Slab {
 public:
  explicit Slab(Source& source) noexcept : source_(source) {}
  Slab(const Slab&) = delete;
  Slab& operator=(const Slab&) = delete;
  ~Slab() {
    for (auto* list : {&roomy_, &full_}) list->for_each([&](Block& block) { source_.destroy(block); });
  }

  // Null at the limit.
  [[nodiscard]] T* try_create() noexcept {
    Block* block = roomy_.front() != nullptr ? roomy_.front() : try_add_block();
    if (block == nullptr) return nullptr;
    check(block->free != nullptr, "a roomy block has a free cell");
    Cell& cell = *std::exchange(block->free, block->free->next_free);
    if (block == spare_) spare_ = nullptr;
    if (++block->used == kCells) {
      roomy_.remove(*block);
      full_.push_front(*block);
    }
    return new (cell.bytes.data()) T();
  }

  // For a record that the VM hands back. It needs no lock.
  void expect_own(const T& record, const char* what) const noexcept {
    if (cell_of(record).block->slab != this) die("wrong heap: %s was used with a mutator of another heap", what);
  }

  void destroy(T& record) noexcept {
    Cell& cell = cell_of(record);
    Block& block = *cell.block;
    cell.next_free = std::exchange(block.free, &cell);
    if (block.used-- == kCells) {
      full_.remove(block);
      roomy_.push_front(block);
    }
    if (block.used != 0) return;
    // One empty block stays, so that a record that comes and goes does not take a block with it each time.
    if (Block* older = std::exchange(spare_, &block)) {
      roomy_.remove(*older);
      source_.destroy(*older);
    }
  }

 private:
  static_assert(std::is_trivially_destructible_v<T>);
  struct Block;

  struct Cell {
    union {
      alignas(T) std::array<std::byte, sizeof(T)> bytes;
      Cell* next_free;
    };
    Block* block;
  };

  static constexpr std::size_t kCells = (4 * kKiB - kCacheLineBytes) / sizeof(Cell);

  struct Block {
    const Slab* slab = nullptr;
    Block* previous = nullptr;
    Block* next = nullptr;
    Cell* free = nullptr;
    std::size_t used = 0;
    std::array<Cell, kCells> cells;
  };

  static Cell& cell_of(const T& record) { return *Address::of(&record).template as<Cell>(); }

  Block* try_add_block() noexcept {
    auto* block = source_.template try_create<Block>();
    if (block == nullptr) return nullptr;
    block->slab = this;
    for (Cell& cell : block->cells) {
      cell.block = block;
      cell.next_free = std::exchange(block->free, &cell);
    }
    roomy_.push_front(*block);
    return block;
  }

  Source& source_;
  TwoWayList<Block> roomy_, full_;
  Block* spare_ = nullptr;
};

}  // namespace tally
