// Gauges, thresholds and Prometheus text in C++. monitor.h gives the full rules.
#pragma once

#include <tally/tally.hpp>

namespace tally {
inline namespace api {

// One word: pass it by value. One that failed to register tests false, and ignores changes.
class Gauge {
 public:
  Gauge(Heap& heap, const char* name, const char* unit = nullptr) noexcept
      : gauge_(heap ? tally_gauge_register(heap.get(), name, unit) : nullptr) {}
  explicit operator bool() const noexcept { return gauge_ != nullptr; }

  void set(std::int64_t value) const noexcept { tally_gauge_set(gauge_, value); }
  void add(std::int64_t amount) const noexcept { tally_gauge_add(gauge_, amount); }
  std::int64_t get() const noexcept { return tally_gauge_get(gauge_); }

 private:
  tally_gauge* gauge_;
};

// Calls `callback(crossing)` in its lifetime, under the rules of `tally_threshold_fn`. It must end before the heap.
template <std::invocable<const tally_crossing&> Callback>
class [[nodiscard]] Threshold : impl::Pinned {
 public:
  Threshold(Heap& heap, tally_threshold_info info, Callback callback)
      : callback_(std::move(callback)), heap_(heap.get()) {
    info.callback = call;
    info.data = &callback_;
    if (heap) threshold_ = tally_threshold_add(heap_, &info);
  }
  ~Threshold() { tally_threshold_remove(heap_, threshold_); }
  explicit operator bool() const noexcept { return threshold_ != nullptr; }

 private:
  static void call(const tally_crossing* crossing, void* callback) noexcept {
    (*static_cast<Callback*>(callback))(*crossing);
  }

  Callback callback_;
  tally_heap* heap_;
  tally_threshold* threshold_ = nullptr;
};

// Measures from its construction: what did this request allocate?
class Meter {
 public:
  explicit Meter(const Heap& heap) noexcept : heap_(heap.get()), start_(heap.stats()) {}

  tally_stats_change change() const noexcept {
    const tally_stats now = tally_stats_read(heap_);
    return tally_stats_diff(&start_, &now);
  }

 private:
  const tally_heap* heap_;
  tally_stats start_;
};

inline Heap::Report prometheus(const Heap& heap, const char* vm = nullptr) noexcept {
  return Heap::Report(tally_prometheus(heap.get(), vm));
}

}  // namespace api
}  // namespace tally
