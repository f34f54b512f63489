#pragma once

#include <cstring>
#include <forward_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/timer.h"
#include "gc/heap_state.h"
#include "mem/watch.h"
#include "trace/code_names.h"
#include "trace/probe.h"

namespace tally::trace {
class Recorder;
class Writer;
}  // namespace tally::trace

struct tally_trace_pool {
  tally::trace::Recorder& recorder;
  std::string name;
  tally_space space;
  std::uint32_t realm;
};

namespace tally::trace {

// A heap's tracing. It holds no memory until it is used. What it takes then comes from `malloc` and is not charged to
// the heap's limit, so that a traced program runs out of memory where it would have anyway.
class Recorder final : public FreeWatcher {
 public:
  explicit Recorder(HeapState& heap) noexcept;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  static Recorder& of(const Books& books) noexcept { return *static_cast<Recorder*>(books.watcher); }

  // These three set the last error. The caller diverts the spaces' inline paths.
  // It throws as an Encoder does. `path` and `flag` are as OutputFile takes them, so it may succeed with no trace.
  [[nodiscard]] tally_status start(std::string_view path, const Settings& settings, const char* flag = nullptr);
  [[nodiscard]] tally_status flush() noexcept;
  [[nodiscard]] tally_status stop() noexcept;
  // Stops the trace, if there is one.
  void finish() noexcept;
  // The trace stays the parent's.
  void after_fork_in_child() noexcept;

  // Sequentially consistent, for a mutator that has just raised its limit: it sees the start, or the start's zero comes
  // after its store.
  [[nodiscard]] bool is_running() const noexcept { return station_.running.load() != 0; }
  // With a null queue if none is running.
  [[nodiscard]] Session session() noexcept;

  // The calling thread's. The first is null when out of memory, and the second also if no trace is running.
  [[nodiscard]] Probe* any_probe() noexcept { return Probe::of(station_); }
  [[nodiscard]] Probe* probe() noexcept {
    if (!is_running()) return nullptr;
    Probe* const probe = any_probe();
    if (probe != nullptr && probe->try_join()) [[likely]]
      return probe;
    count_missed_event();
    return nullptr;
  }

  [[nodiscard]] bool has_type(tally_type type) const noexcept { return heap_.types.has(type); }

  // Each of these is for a block that has been sampled.
  void record_object(Probe& probe, const Probe::Block& block, bool has_stack) noexcept;
  [[nodiscard]] Reclaimer reclaimer_of(tally_space pool) const noexcept {
    // Relaxed: the VM says so before it allocates.
    const bool is_collected = pool == TALLY_SPACE_MANUAL && station_.vm_collects.load(std::memory_order_relaxed);
    return is_collected ? Reclaimer::kVmCollector : Reclaimer::kHand;
  }

  // For any block that the VM frees by hand, before its key can be used again.
  void note_free(BlockKey key, FreeCause cause) noexcept {
    if (Probe* const sender = probe(); sender != nullptr && sender->may_have(key.address))
      sender->send_free(key, cause);
  }
  void freed(tally_space space, std::uint64_t address) noexcept override;

  // Declared external bytes have no identity, so a retraction undoes the newest declaration of its size.
  void note_declaration(const Caller& caller, std::uint64_t bytes) noexcept;
  void note_retraction(std::uint64_t bytes) noexcept;

  void note_vm_collects() noexcept { station_.vm_collects = true; }
  void teardown() noexcept;
  [[nodiscard]] bool try_find(std::uint64_t address, tally_block_info& info) noexcept;

  // These throw bad_alloc, but not for an empty name, which forgets the range.
  void name_code(std::uint64_t start, std::uint64_t end, std::string_view name);
  void suppress(std::string_view line);
  [[nodiscard]] tally_trace_pool& pool_named(std::string_view name, tally_space space);

  Settings own_settings;  // From the heap's flags.

 private:
  static void hear(const tally_gc_event* event, void* data) noexcept;
  void count_missed_event() noexcept;
  void publish(const Session& session);
  // Gives the writer, which has ended.
  std::unique_ptr<Writer> end_session() noexcept;
  [[nodiscard]] bool tick() noexcept;
  void send_footprints(Urgency urgency) noexcept;
  void send_losses(Urgency urgency) noexcept;
  template <class Body>
  bool send(const Body& body, std::string_view tail = {}, Urgency urgency = Urgency::kWaits) noexcept;

  HeapState& heap_;
  Station station_{heap_.types};
  Followers followers_{heap_.weak};
  bool has_told_of_collection_ = false;  // With the world stopped.

  Mutex control_;  // For starting, stopping and asking. Taken before `exclude_collection`.
  std::unique_ptr<Queue> queue_;
  std::unique_ptr<Writer> writer_;
  std::optional<PeriodicTask> ticks_;
  bool is_listening_ = false;
  // The timer's, while there are ticks.
  FootprintNews last_footprints_{};
  std::uint64_t footprints_due_us_ = 0;

  Mutex tables_;  // Taken after those, and before the station's.
  CodeNames code_names_;
  std::vector<std::string> suppressions_;
  std::forward_list<tally_trace_pool> pools_;
  std::map<std::uint64_t, std::uint64_t> declarations_;  // How many of each size are outstanding.
};

}  // namespace tally::trace
