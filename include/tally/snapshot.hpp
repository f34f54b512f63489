// Heap snapshots in C++. snapshot.h gives the rules.
#pragma once

#include <tally/snapshot.h>

#include <concepts>
#include <string_view>
#include <tally/tally.hpp>

namespace tally {
inline namespace api {

// These three may collect.

[[nodiscard]] inline bool write_snapshot(MutatorRef self, const char* path, unsigned flags = 0) noexcept {
  return tally_snapshot_write(self.get(), path, flags) == TALLY_OK;
}

// Calls `sink(piece)` for each piece of the file, until it gives false.
template <std::predicate<std::string_view> Sink>
[[nodiscard]] bool stream_snapshot(MutatorRef self, Sink sink, unsigned flags = 0) noexcept {
  const tally_snapshot_sink_fn call = [](const char* bytes, std::size_t size, void* callable) noexcept -> bool {
    return (*static_cast<Sink*>(callable))(std::string_view(bytes, size));
  };
  return tally_snapshot_stream(self.get(), call, &sink, flags) == TALLY_OK;
}

inline void finish_snapshot(MutatorRef self) noexcept { tally_snapshot_finish(self.get()); }

inline bool add_to_name(tally_name* name, std::string_view text) noexcept {
  return tally_name_add(name, text.data(), text.size());
}

// The heap's snapshots use these names for as long as this lives.
class SnapshotNames : impl::Pinned {
 public:
  SnapshotNames(tally_heap* heap, const tally_snapshot_names& names) noexcept
      : heap_(heap), is_set_(heap != nullptr && tally_snapshot_names_set(heap, &names) == TALLY_OK) {}
  ~SnapshotNames() {
    if (is_set_) tally_snapshot_names_set(heap_, nullptr);
  }

  explicit operator bool() const noexcept { return is_set_; }

 private:
  tally_heap* heap_;
  bool is_set_;
};

}  // namespace api
}  // namespace tally
