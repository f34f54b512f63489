#pragma once

#include <pthread.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "base/linked_list.h"
#include "gc/heap_state.h"
#include "gc/tracer.h"

namespace tally {

// The collector's extra threads. They start when first called, and the collecting thread never waits for one to turn
// up: a job must be one that it can finish alone.
class Helpers {
 public:
  class Job {
   public:
    virtual void help(Tracer& tracer) noexcept = 0;

   protected:
    ~Job() = default;
  };

  Helpers(HeapState& heap, SharedWork& work) noexcept;
  Helpers(const Helpers&) = delete;
  Helpers& operator=(const Helpers&) = delete;
  ~Helpers();

  [[nodiscard]] bool are_wanted() const noexcept { return wanted_ != 0; }
  // False if there are none to call.
  [[nodiscard]] bool try_call(Job& job) noexcept;
  // Waits for those that took the job up, and gives their number.
  unsigned dismiss() noexcept;

  // In a forked child, which has none of their threads. The next call starts new ones.
  void forget() noexcept;

  template <class Visit>
  void for_each_tracer(Visit visit) {
    for (Helper& helper : helpers_) visit(helper.tracer);
  }

 private:
  struct Helper {
    explicit Helper(Helpers& all) noexcept : tracer(all.heap_, all.work_), owner(all) {}
    Tracer tracer;
    Helpers& owner;
    Helper* next = nullptr;
    pthread_t thread{};
    bool fit = false;  // Its census has room for every type.
  };

  void start_missing() noexcept;
  void serve(Helper& helper) noexcept;

  HeapState& heap_;
  SharedWork& work_;
  const unsigned wanted_;
  LinkedList<Helper> helpers_;

  std::mutex mutex_;
  std::condition_variable called_;
  Job* job_ = nullptr;
  std::uint64_t calls_ = 0;
  unsigned joined_ = 0;
  bool closing_ = false;
  std::atomic<unsigned> working_ = 0;  // Sequentially consistent, for the Waiter; it also hands back their results.
  Waiter finished_;
};

}  // namespace tally
