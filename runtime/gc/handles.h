#pragma once

#include <tally/roots.h>

#include <atomic>
#include <cstdint>

#include "base/two_way_list.h"
#include "base/waiting.h"
#include "gc/layout.h"
#include "mem/metadata.h"
#include "mem/slab.h"

struct tally_handle {
  std::uint64_t word = 0;  // First, where `tally_handle_get` reads it.
  tally_handle* previous = nullptr;
  tally_handle* next = nullptr;
  std::atomic<bool> encoded = false;
  std::atomic<bool> written = true;  // Since the last collection.
};

namespace tally {

// The global handles. A young collection visits only those written since the last one.
class Handles {
 public:
  // They may draw on the reserve: making one never collects, and garbage may hold all the rest.
  explicit Handles(Metadata& metadata) noexcept : records_(metadata) {}

  // For running mutators. Null when out of memory.
  [[nodiscard]] tally_handle* try_create(std::uint64_t word, bool encoded) noexcept;
  void set(tally_handle& handle, std::uint64_t word, bool encoded) noexcept;
  void destroy(tally_handle& handle) noexcept;

  // For a stopped world.
  void visit(tally_visitor& visitor) noexcept;
  void forget_writes() noexcept;

 private:
  BriefMutex mutex_;
  Slab<tally_handle, Metadata> records_;
  TwoWayList<tally_handle> written_, settled_;
};

}  // namespace tally
