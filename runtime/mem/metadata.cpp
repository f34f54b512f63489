#include "mem/metadata.h"

#include "base/check.h"

namespace tally {

bool Metadata::try_book(std::size_t bytes) noexcept {
  // Tables may use the reserve, but only once there is no cached memory to give up in its place.
  if (cache_ != nullptr && bytes > books_.available(Draw::kOrdinary)) cache_->release_cached(bytes);
  return books_.try_book(TALLY_SPACE_METADATA, bytes, Draw::kReserve);
}

void Metadata::unbook(std::size_t bytes) noexcept { books_.unbook(TALLY_SPACE_METADATA, bytes); }

void* Metadata::try_allocate(std::size_t bytes) noexcept {
  void* block = os_.try_allocate(bytes);
  if (block == nullptr || try_book(bytes)) return block;
  os_.deallocate(block, bytes);
  return nullptr;
}

void Metadata::release(void* block, std::size_t bytes) noexcept {
  os_.deallocate(block, bytes);
  unbook(bytes);
}

void* Metadata::do_allocate(std::size_t bytes, std::size_t alignment) {
  check(alignment <= kCacheLineBytes, "metadata is aligned to a cache line at most");
  void* block = try_allocate(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace tally
