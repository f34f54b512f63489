// The memory of the VM's own tables. It is in the `internal` space, and counted by table for the memory graph.
#pragma once

#include <atomic>
#include <cstdint>
#include <tally/pool.hpp>

namespace scheme {

enum class Table : std::uint8_t { kSymbols, kPrimitives, kBuiltinNames, kWeakTables, kCount };

class TableMemory final : public std::pmr::memory_resource {
 public:
  TableMemory(tally_heap* heap) : pool_(heap, TALLY_SPACE_INTERNAL) {}

  // From any thread.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t blocks() const { return blocks_.load(std::memory_order_relaxed); }

 private:
  // A block is counted here only while the space counts it too, so the tables never outgrow the space.
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    void* block = pool_.allocate(size, alignment);
    bytes_.fetch_add(size, std::memory_order_relaxed);
    blocks_.fetch_add(1, std::memory_order_relaxed);
    return block;
  }
  void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
    bytes_.fetch_sub(size, std::memory_order_relaxed);
    blocks_.fetch_sub(1, std::memory_order_relaxed);
    pool_.deallocate(block, size, alignment);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  tally::Pool pool_;
  std::atomic<std::uint64_t> bytes_ = 0, blocks_ = 0;  // Relaxed: they order nothing else.
};

}  // namespace scheme
