#include "harness/catalog.h"

#include <algorithm>

namespace tally::bench {

std::map<std::string, Workload>& workloads() {
  static std::map<std::string, Workload> all;
  return all;
}

HeapSettings Sizing::heap_for(const Workload& workload) const {
  HeapSettings heap;
  heap.threads = threads != 0 ? threads : workload.threads;
  if (!default_sizing) {
    auto bytes_each = static_cast<std::uint64_t>(factor * static_cast<double>(workload.declared_live_bytes(scale)));
    heap.limit_bytes = std::max(kMinLimitBytes, heap.threads * bytes_each);
  }
  return heap;
}

}  // namespace tally::bench
