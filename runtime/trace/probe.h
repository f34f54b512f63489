#pragma once

#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mem/watch.h"
#include "trace/followers.h"
#include "trace/guest_walker.h"
#include "trace/native_walker.h"
#include "trace/station.h"

namespace tally::trace {

// One thread's end of one heap's tracing: it samples, takes stacks and sends messages. It belongs to that thread alone,
// and ends with it.
class Probe {
 public:
  // The calling thread's. Null when out of memory.
  [[nodiscard]] static Probe* of(Station& station) noexcept {
    Probe* const probe = newest;
    return probe != nullptr && probe->station_serial_ == station.serial ? probe : find_or_add(station);
  }

  // Makes it part of the trace that is running. False if there is none.
  [[nodiscard]] bool try_join() noexcept {
    // Acquire: pairs with the recorder's start.
    const std::uint32_t running = station_.running.load(std::memory_order_acquire);
    return running != 0 && (running == session_.id || join());
  }

  // These last from trace to trace.
  void set_source(const tally_backtrace_source& source) noexcept;
  [[nodiscard]] std::size_t push_owner(std::string_view label) noexcept;
  void pop_owners(std::size_t depth) noexcept;

  // The rest is for a probe that has joined.

  [[nodiscard]] std::uint32_t session() const noexcept { return session_.id; }
  [[nodiscard]] const Settings& settings() const noexcept { return session_.settings; }

  // Samples are a Poisson process over bytes: whether one falls on `size` more, after `before` in this count.
  [[nodiscard]] bool is_due(Countdown& countdown, std::uint64_t before, std::uint64_t size) noexcept {
    return settings().sample_bytes == 0 || advance(countdown, before, size);
  }
  // For the spaces that show every allocation to the probe.
  [[nodiscard]] bool samples(tally_space space, std::uint64_t size) noexcept {
    return settings().covers(space, size) && is_due(others_, others_.seen, size);
  }
  [[nodiscard]] bool wants_notice() const noexcept { return source_.expect_walk != nullptr; }
  void give_notice(bool is_near) noexcept {
    if (wants_notice() && std::exchange(is_near_, is_near) != is_near) source_.expect_walk(is_near, source_.data);
  }

  struct Block {
    tally_space space;
    BlockKey key;
    std::uint64_t size;
    tally_type type = 0;
    Reclaimer reclaimer = Reclaimer::kHand;
    std::string_view pool = {};
  };
  // It may run the VM's callback, so hold no lock. False if there is no stack.
  [[nodiscard]] bool take_stack(const Caller& caller, tally_type type) noexcept;
  // With the last stack taken, or none. False if it was dropped.
  bool send_allocation(const Block& block, bool has_stack) noexcept;
  bool record(const Caller& caller, const Block& block) noexcept {
    return send_allocation(block, take_stack(caller, block.type));
  }

  // Whether a block that the VM frees by hand may be in the trace.
  [[nodiscard]] bool may_have(std::uint64_t address) const noexcept {
    return settings().sample_bytes == 0 || session_.queue->sampled.may_hold(address);
  }
  void send_free(BlockKey key, FreeCause cause) noexcept {
    send(Freed{key.address, key.realm, cause}, LossKind::kFree);
  }
  void send_owner(std::uint64_t address) noexcept;

  // Counts it as lost if it is dropped.
  template <class Body>
  [[gnu::always_inline]] bool send(const Body& body, LossKind loss, std::string_view tail = {}) noexcept {
    if (try_send(body, tail, loss == LossKind::kFree ? Urgency::kTries : Urgency::kYields)) [[likely]]
      return true;
    count_loss(loss);
    return false;
  }
  void count_loss(LossKind loss) const noexcept { session_.queue->count_loss(loss); }

  Countdown objects;
  Followers::Hand hand;

 private:
  // What the writer of this session has been told.
  struct Told {
    bool thread = false;
    std::size_t owners = 0, frames = 0;
    std::vector<bool> types, pools;
  };

  Probe(Station& station, std::uint32_t number);
  [[nodiscard]] static Probe* find_or_add(Station& station) noexcept;
  static void end_thread(void* unused) noexcept;
  static void destroy(Probe* probe) noexcept;

  [[nodiscard]] bool join() noexcept;
  [[nodiscard]] bool advance(Countdown& countdown, std::uint64_t before, std::uint64_t size) noexcept;
  [[nodiscard]] std::uint64_t next_gap() noexcept;
  [[nodiscard]] std::size_t walk(const Caller& caller, tally_type type, std::span<FrameWord> frames);
  [[nodiscard]] bool try_tell_thread() noexcept;
  [[nodiscard]] bool try_tell_owners() noexcept;
  [[nodiscard]] bool try_tell_names(const Block& block) noexcept;

  // The clock costs twice as much as the cycle counter, so it is read only once that has moved some 10 microseconds.
  [[nodiscard]] std::uint64_t time_us() noexcept {
#if defined(__x86_64__)
    const std::uint64_t tick = __builtin_ia32_rdtsc() >> 15;
    if (std::exchange(tick_, tick) == tick) return time_us_;
#endif
    return time_us_ = session_.time_us();
  }

  template <class Body>
  [[gnu::always_inline]] bool try_send(const Body& body, std::string_view tail,
                                       Urgency urgency = Urgency::kYields) noexcept {
    return (told_.thread || try_tell_thread()) &&
           session_.queue->try_send({session_.id, number_, time_us()}, settings().waits ? Urgency::kWaits : urgency,
                                    body, tail);
  }

  static constinit thread_local Probe* newest;  // The thread's probes, most recently used first.

  Station& station_;
  const std::uint64_t station_serial_;
  const std::weak_ptr<const bool> station_life_;
  const std::uint32_t number_;  // No other probe has it meanwhile.
  Probe* older_ = nullptr;

  tally_backtrace_source source_{};
  bool is_walking_ = false;
  std::optional<bool> is_near_;      // As the source was last told.
  std::vector<std::string> owners_;  // Their strings stay, for their capacity.
  std::size_t open_owners_ = 0;      // May be more than there are labels.

  Session session_;
  Told told_;
  std::uint64_t seed_ = 0, tick_ = 0, time_us_ = 0;
  std::uint64_t gaps_drawn_ = 0;
  Countdown others_;
  std::optional<GuestWalker> guest_;
  std::optional<NativeWalker> native_;
  std::vector<FrameWord> frames_, told_frames_;
  std::size_t frame_count_ = 0;
};

}  // namespace tally::trace
