#include "rivals/tally_rival.h"

#include <mutex>
#include <string>

namespace tally::bench {

void TallyMutator::define(tally_type type, const tally_type_info& info) const {
  static std::mutex mutex;
  tally_heap* heap = tally_heap_of(self);
  tally_leave(self);  // The lock may block.
  {
    std::scoped_lock lock(mutex);
    if (tally_type_stats_read(heap, type).name == nullptr) {
      tally_type given = tally_type_register(heap, &info);
      if (given != type) fail(given == 0 ? tally_last_error() : "types must be defined in the order of their numbers");
    }
  }
  tally_enter(self);
}

TallyRival::TallyRival(const HeapSettings& settings) {
  auto* options = static_cast<tally_options*>(allocated(tally_options_new()));
  auto check = [](tally_status status) {
    if (status != TALLY_OK) fail(tally_last_error());
  };
  if (settings.limit_bytes)
    check(tally_options_set(options, "mem-limit", std::to_string(*settings.limit_bytes).c_str()));
  check(tally_options_read_environment(options));
  check(tally_heap_create(options, &heap_));
  tally_options_free(options);
}

}  // namespace tally::bench
