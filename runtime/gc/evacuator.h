#pragma once

#include <cstdint>

#include "base/linked_list.h"
#include "gc/copy_space.h"
#include "gc/heap_pass.h"

namespace tally {

// Empties sparse regions, after a full collection has marked and measured them. Coming second costs a pass over the
// survivors to update their references, but knows exactly which regions are sparse, and can use holes as well as empty
// regions: so it works in a heap that is at its limit, and the marker never has to look for forwarding addresses.
class Evacuator final : private HeapPass {
 public:
  struct Plan {
    std::size_t densest_bytes;                     // Regions with more alive than this stay.
    std::uint64_t most_bytes = UINT64_MAX;         // To copy.
    std::int64_t least_gain = 0;                   // In regions. With less to gain it does nothing.
    bool repeat = false;                           // The regions that one round frees make room for the next.
    std::uint64_t most_new_bytes = UINT64_MAX;     // To commit for the copies.
    std::size_t longest_mean_hole = kRegionBytes;  // Regions with longer holes stay.
  };

  Evacuator(HeapState& heap, CopySpace& copies, Helpers& helpers) noexcept;
  Evacuator(const Evacuator&) = delete;
  Evacuator& operator=(const Evacuator&) = delete;
  ~Evacuator();

  // Picks the regions. False if the plan is not worth carrying out.
  [[nodiscard]] bool choose(const Plan& plan) noexcept;
  // Follows a `choose` that gave true. No object moves more than once.
  Count run(const Plan& plan) noexcept;

 private:
  void flag_held_objects(bool held) noexcept;
  void move_out(Region& region) noexcept;
  void update_references() noexcept;
  void visit_chunk(RegionChunk& chunk) noexcept override;
  void visit_slice(Address object, Bits::Run words, const Layout& layout) noexcept override;

  CopySpace& copies_;
  LinkedList<Region> chosen_;
  Count moved_;
};

}  // namespace tally
