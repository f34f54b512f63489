#pragma once

#include <tally/pool.h>

#include <atomic>
#include <functional>
#include <memory_resource>
#include <mutex>
#include <thread>
#include <vector>

#include "base/address_filter.h"
#include "base/fork_gate.h"
#include "base/thread_state.h"
#include "mem/books.h"
#include "mem/ledger.h"
#include "mem/metadata.h"

namespace tally {

// What a pool needs of the heap round it. From any thread.
class PoolOwner : public MemoryCache {
 public:
  // Labels run from 1 to this.
  [[nodiscard]] virtual tally_type label_count() const noexcept = 0;
  [[nodiscard]] virtual const char* label_name(tally_type label) const noexcept = 0;

 protected:
  ~PoolOwner() = default;
};

// The `manual` or the `internal` space: a ledger for each thread that uses it. It holds nothing until it is opened.
class BlockPool final : public tally_pool, public CountSource {
 public:
  // A ledger, and who has it. It passes to another thread when its own exits, so that no count ever moves.
  struct Seat : Ledger {
    Seat(BlockPool& of, Reserves reserves) noexcept
        : Ledger(of.terms_, reserves), pool(of), label_counts(&of.metadata_) {}

    BlockPool& pool;
    const AddressFilter* sampled = nullptr;  // While it is diverted.
    Countdown countdown;
    Seat* next = nullptr;  // Fixed once it is listed.

    // Under the pool's `mutex_`.
    std::thread::id holder;
    ThreadReading inherited;  // The holder's id, and what earlier holders counted.
    std::pmr::vector<tally_impl_label_count> label_counts;
  };

  // With no filter, a watch sends every allocation and free to the slow paths. With one, it diverts the ledgers.
  struct Watch {
    bool is_on = false;
    const AddressFilter* sampled = nullptr;
  };

  BlockPool(tally_space space, Os& os, Books& books, PoolOwner& owner, bool checks_sizes) noexcept;
  BlockPool(const BlockPool&) = delete;
  BlockPool& operator=(const BlockPool&) = delete;
  // Reports the blocks that are left, which stay valid and are never freed.
  ~BlockPool();

  // False when out of memory. Does nothing the second time.
  [[nodiscard]] bool try_open(const Mimalloc& mimalloc) noexcept;

  // Runs `use(seat)` on the calling thread's seat, or on the shared one if the thread can have none.
  template <class Use>
  auto with_seat(Use use) noexcept {
    const tally_impl_pool_slot& slot = tally_impl_pool_slots[impl_slot];
    Seat* seat = (slot.serial & ~kNotInline) == impl_serial ? static_cast<Seat*>(slot.ledger) : try_seat_this_thread();
    if (seat != nullptr) [[likely]]
      return use(*seat);
    const std::scoped_lock lock(shared_mutex_);
    return use(*shared_);
  }

  // Gives back what the calling thread holds ahead of need, and what mimalloc can spare. The pool need not be open.
  void trim_this_thread() noexcept;
  // Makes every thread take its seat anew, which follows the limit and passes the fork gate. The fastest paths change
  // lists and call mimalloc without passing it, so a fork does this and then waits for those that were already under
  // way.
  void reseat_threads() noexcept;
  void add_diverted(ThreadWait& wait) const noexcept;
  // Vacates the seats of the threads that the child does not have. Whoever takes one over trims it.
  void after_fork_in_child() noexcept;

  // From any thread. Each thread takes its seat anew, so none goes on as before. The last call wins.
  void set_watch(const std::function<Watch()>& decide) noexcept;
  // Acquire: a thread that sees it also sees the new serial, and so does one that it hands a block to.
  [[nodiscard]] bool is_watched() const noexcept { return is_watched_.load(std::memory_order_acquire); }
  // Whether the watch must see an allocation of `bytes`, and the free of `block` if that is not null.
  [[nodiscard]] bool concerns_watch(const void* block, std::size_t bytes) const noexcept {
    if (!is_watched()) return false;
    const tally_impl_pool_slot& slot = tally_impl_pool_slots[impl_slot];
    const auto* seat = static_cast<const Seat*>(slot.ledger);
    return slot.serial != impl_serial || !seat->is_diverted() || !seat->fits_before_trap(bytes) ||
           (block != nullptr && seat->sampled->may_hold(Address::of(block).bits));
  }

  // Lets `seat` count every label there is now. False when out of memory.
  [[nodiscard]] bool try_learn_labels(Seat& seat) noexcept;

  [[nodiscard]] tally_space space() const noexcept { return terms_.space; }
  [[nodiscard]] const Books& books() const noexcept { return terms_.books; }
  [[nodiscard]] const PoolOwner& owner() const noexcept { return owner_; }

  [[nodiscard]] Reading read(tally_space space) const noexcept override;
  [[nodiscard]] ThreadReading read_this_thread(tally_space space) const noexcept override;
  void read_threads(tally_space space, std::vector<ThreadReading>& out) const override;
  void read_labels(tally_space space, std::vector<LabelReading>& out) const override;

  BlockPool* next = nullptr;  // Among the process's open pools.

 private:
  static constexpr std::uint64_t kNotInline = std::uint64_t{1} << 63;  // In a slot's serial.

  static void vacate_exiting_thread(void* unused) noexcept;
  // With the process's list locked.
  void unseat_all() noexcept;

  // Acquire: pairs with the release in `try_add_seat`.
  [[nodiscard]] Seat* first_seat() const noexcept { return seats_.load(std::memory_order_acquire); }
  [[nodiscard]] Seat* try_seat_this_thread() noexcept;
  [[nodiscard]] Seat* seat_of(std::thread::id holder) const noexcept;
  [[nodiscard]] Seat* try_add_seat(Ledger::Reserves reserves) noexcept;

  std::atomic<bool> is_watched_ = false;
  Watch watch_;  // Under `mutex_`.
  LedgerTerms terms_;
  PoolOwner& owner_;
  Metadata metadata_;  // It gives up no cached memory, which would make a free wait for a collection.
  mutable Mutex mutex_;
  std::atomic<Seat*> seats_ = nullptr;  // Only ever grows at its head, so `read` walks it without a lock.
  Mutex shared_mutex_;
  Seat* shared_ = nullptr;
};

}  // namespace tally
