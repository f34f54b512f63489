// One heap that many workers share, and their own count of what they did to it.
#pragma once

#include <tally/tally.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "support/test_heap.h"

namespace tally::soak {

// Throws unless it holds.
void expect_equal(std::uint64_t found, std::uint64_t expected, const std::string& what);

// What was done in one space. Relaxed, so that counting hides no race from TSan.
struct Tallied {
  void allocate(std::uint64_t bytes, std::uint64_t objects = 1) {
    allocated_bytes.fetch_add(bytes, std::memory_order_relaxed);
    allocated_objects.fetch_add(objects, std::memory_order_relaxed);
  }
  void free(std::uint64_t bytes) { freed_bytes.fetch_add(bytes, std::memory_order_relaxed); }

  std::atomic<std::uint64_t> allocated_bytes = 0, allocated_objects = 0;
  std::atomic<std::uint64_t> freed_bytes = 0;  // Not kept for the collected spaces.
};

// A block of a pool, on its way to another thread. The rest of it is filled with the low byte of its size.
struct Parcel {
  tally_space space;
  std::uint32_t size;
};

class Workshop {
 public:
  static constexpr std::size_t kShelfSlots = 64;

  // The calling thread is attached, and owns it.
  explicit Workshop(const test::Flags& flags);
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop();

  // Each slot is null, or a list that `counts_down_from` its first number and never changes.
  [[nodiscard]] test::Array* shelf() const { return static_cast<test::Array*>(tally_handle_get(shelf_)); }
  [[nodiscard]] tally_pool* pool(tally_space space) const { return space == TALLY_SPACE_MANUAL ? manual_ : internal_; }

  // Checks a parcel's contents, and frees it. Accepts null.
  void open(Parcel* parcel);

  // These throw at the first difference.

  // From any mutator, whatever the others are doing: the books of the collected spaces equal a walk of the heap.
  void compare_with_walk(tally_mutator* self) const;
  // For the owner, with no worker at work: the books of every space equal the workers' count.
  void compare_with_workers() const;
  // Likewise. It drops all that the workers have left, and then only the shelf may be there.
  void clear();

  const test::TestHeap heap;
  const tally_type fixed_type = heap.add_type({.name = "fixed"});  // Of the non-movable objects.
  std::array<Tallied, TALLY_SPACE_COUNT> tallied;
  std::array<std::atomic<Parcel*>, 64> mailboxes{};
  std::atomic<std::int64_t> finalizers_due = 0;

 private:
  tally_pool* const manual_ = tally_pool_open(heap.get(), TALLY_SPACE_MANUAL);
  tally_pool* const internal_ = tally_pool_open(heap.get(), TALLY_SPACE_INTERNAL);
  tally_handle* shelf_ = nullptr;
};

// What a trace's file says.
struct TraceSummary {
  // Throws if it is damaged.
  static TraceSummary of_file(const std::string& path);

  bool is_whole = false;  // It was closed, and has lost no event.
  std::uint64_t collections = 0;
  std::array<std::uint64_t, TALLY_SPACE_COUNT> allocated_bytes{}, freed_bytes{};
};

}  // namespace tally::soak
