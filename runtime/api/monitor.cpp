// The functions of monitor.h, but for tally_prometheus, which is with the other reports.

#include <tally/monitor.h>

#include <cstring>
#include <span>

#include "api/heap.h"
#include "api/structs.h"
#include "base/error.h"
#include "stats/metrics.h"

using tally::fail;

tally_gauge* tally_gauge_register(tally_heap* heap, const char* name, const char* unit) {
  constexpr std::size_t kLongestText = 1024;
  const auto is_too_long = [](const char* text) { return strnlen(text, kLongestText + 1) > kLongestText; };
  if (unit == nullptr) unit = "";
  if (name == nullptr || name[0] == '\0' || is_too_long(name) || is_too_long(unit)) {
    fail(TALLY_ERROR_INVALID, "a gauge needs a name of 1 to %zu bytes, and a unit that is no longer", kLongestText);
    return nullptr;
  }
  const auto no_collection = heap->state.world.exclude_collection();
  tally_gauge* gauge = nullptr;
  if (!tally::try_grow([&] { gauge = &heap->service.gauges().find_or_add(name, unit); })) {
    tally::fail_no_record("gauge");
    return nullptr;
  }
  if (gauge->unit == unit) return gauge;
  fail(TALLY_ERROR_INVALID, "the gauge '%.60s' already has the unit '%.20s'", name, gauge->unit.c_str());
  return nullptr;
}

void tally_gauge_set(tally_gauge* gauge, int64_t value) {
  if (gauge != nullptr) gauge->value.store(value, std::memory_order_relaxed);
}

void tally_gauge_add(tally_gauge* gauge, int64_t amount) {
  if (gauge != nullptr) gauge->value.fetch_add(amount, std::memory_order_relaxed);
}

int64_t tally_gauge_get(const tally_gauge* gauge) {
  return gauge == nullptr ? 0 : gauge->value.load(std::memory_order_relaxed);
}

tally_threshold* tally_impl_threshold_add(tally_heap* heap, const tally_threshold_info* info, size_t size) {
  if (info == nullptr) {
    fail(TALLY_ERROR_INVALID, "tally_threshold_add: `info` is null");
    return nullptr;
  }
  const tally_threshold_info known = tally::copy_in(info, size);
  const char* problem = tally::has_unknown_fields(info, size) ? "it sets fields that this library is too old to know"
                                                              : tally::problem_with(known);
  if (problem == nullptr) return heap->service.try_add_threshold(known);
  fail(TALLY_ERROR_INVALID, "cannot add the threshold: %s", problem);
  return nullptr;
}

void tally_threshold_remove(tally_heap* heap, tally_threshold* threshold) {
  if (threshold != nullptr) heap->service.remove_threshold(*threshold);
}

void tally_thresholds_check(tally_heap* heap) { heap->service.check_thresholds(); }

const tally_metric* tally_metric_at(size_t index) {
  std::span<const tally_metric> all;
  tally::guarded([&] { all = tally::metrics::described(); });
  return index < all.size() ? &all[index] : nullptr;
}
