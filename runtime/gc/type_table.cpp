#include "gc/type_table.h"

#include <cstring>

namespace tally {

TypeTable::~TypeTable() {
  for (const Record& record : records_) {
    if (record.name != nullptr) metadata_.release(record.name, std::strlen(record.name) + 1);
  }
}

tally_type TypeTable::try_add(const char* name, const Layout& layout) noexcept {
  const std::scoped_lock lock(mutex_);
  const tally_type type = count() + 1;
  const bool grown = try_grow([&] {
    layouts_.resize(type + 1);
    records_.resize(type + 1);
  });
  const std::size_t name_bytes = std::strlen(name) + 1;
  void* copy = grown ? metadata_.try_allocate(name_bytes) : nullptr;
  if (copy == nullptr) return 0;
  layouts_[type] = layout;
  records_[type].name = static_cast<char*>(std::memcpy(copy, name, name_bytes));
  count_.store(type, std::memory_order_relaxed);  // Relaxed: see `count`.
  return type;
}

Layout TypeTable::layout(tally_type type) const noexcept {
  const std::scoped_lock lock(mutex_);
  return layouts_[type];
}

tally_type_stats TypeTable::stats(tally_type type) const noexcept {
  const std::scoped_lock lock(mutex_);
  if (!has(type)) return {};
  const Record& record = records_[type];
  return {record.name, record.live.bytes, record.live.objects, record.kept.bytes, record.kept.objects};
}

}  // namespace tally
