#pragma once

#include <cstdint>
#include <span>

#include "gc/heap_state.h"

namespace tally::snapshot {

class ObjectIndex;

// The ids that snapshots have given out, for the objects that are still alive. An entry of the weak table would cost 32
// bytes, so this is one array of 12-byte entries, which a weak root callback keeps up to date. Its objects are all old,
// so young collections pay nothing. Everything here needs a stopped world.
class ObjectIds {
  struct [[gnu::packed, gnu::aligned(4)]] Entry {
    std::uintptr_t object;
    std::uint32_t id;
  };

 public:
  // As in V8's files, objects have odd ids. The roots have the first few, and the even id after an object's is for its
  // external bytes.
  static constexpr std::uint32_t kFirstId = 101;
  static constexpr std::uint32_t kMostObjects = (UINT32_MAX - kFirstId) / 2;

  // Is asked for each object of the index, in order.
  class Cursor {
   public:
    explicit Cursor(ObjectIds& ids) noexcept : Cursor(ids, ids.entries_) {}
    Cursor(ObjectIds& ids, std::span<const Entry> known) noexcept : ids_(ids), rest_(known) {}

    [[nodiscard]] std::uint32_t id_of(Address object) noexcept {
      if (rest_.empty() || rest_.front().object != object.bits) return ids_.last_id_ += 2;
      const std::uint32_t id = rest_.front().id;
      rest_ = rest_.subspan(1);
      return id;
    }

   private:
    ObjectIds& ids_;
    std::span<const Entry> rest_;
  };

  explicit ObjectIds(HeapState& heap) noexcept : heap_(heap) {}
  ObjectIds(const ObjectIds&) = delete;
  ObjectIds& operator=(const ObjectIds&) = delete;
  ~ObjectIds() { clear(); }

  // Comes first in each snapshot. Allocates nothing.
  void prepare(const ObjectIndex& index) noexcept;
  // Gives every object an entry. False, with no change, if that would take too much of the limit.
  [[nodiscard]] bool try_keep_all(const ObjectIndex& index) noexcept;
  void clear() noexcept { shrink_to(0); }

  // How often the ids have run out, and have started again.
  [[nodiscard]] std::uint32_t restarts() const noexcept { return restarts_; }

 private:
  static void follow_collection(tally_visitor* visitor, void* data) noexcept;
  [[nodiscard]] std::size_t bytes_for(std::size_t count) const noexcept;
  [[nodiscard]] bool try_grow_to(std::size_t count) noexcept;
  void shrink_to(std::size_t count) noexcept;
  void rebook(std::size_t old_bytes, std::size_t new_bytes) noexcept;

  HeapState& heap_;
  std::span<Entry> entries_;  // Pages of its own. Sorted by address, but for objects that have moved since.
  std::uint32_t last_id_ = kFirstId - 2;
  std::uint32_t restarts_ = 0;
  bool follows_collections_ = false;
};

}  // namespace tally::snapshot
