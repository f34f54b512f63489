// A block of the `code` space for C++. code.h gives the rules. It must end before its heap does.
#pragma once

#include <tally/code.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <tally/tally.hpp>

namespace tally {
inline namespace api {

class Code {
 public:
  Code() = default;
  Code(tally_heap* heap, std::size_t size) noexcept : code_(heap != nullptr ? tally_code_alloc(heap, size) : nullptr) {}
  Code(Heap& heap, std::size_t size) noexcept : Code(heap.get(), size) {}
  explicit operator bool() const noexcept { return code_ != nullptr; }
  tally_code* get() const noexcept { return code_.get(); }

  std::size_t size() const noexcept { return tally_code_size(get()); }
  const void* address() const noexcept { return tally_code_address(get()); }
  // For example `code.entry<int(int)>()(7)`, once it is published.
  template <class Function>
  Function* entry(std::size_t offset = 0) const noexcept {
    return reinterpret_cast<Function*>(reinterpret_cast<std::uintptr_t>(address()) + offset);
  }

  // Empty once it is published.
  std::span<std::byte> buffer() noexcept {
    auto* start = static_cast<std::byte*>(tally_code_buffer(get()));
    return {start, start != nullptr ? size() : 0};
  }
  [[nodiscard]] bool write(std::size_t offset, std::span<const std::byte> bytes) noexcept {
    return *this && tally_code_write(get(), offset, bytes.data(), bytes.size()) == TALLY_OK;
  }
  [[nodiscard]] bool publish() noexcept { return *this && tally_code_publish(get()) == TALLY_OK; }
  [[nodiscard]] bool patch(std::size_t offset, std::span<const std::byte> bytes) noexcept {
    return *this && tally_code_patch(get(), offset, bytes.data(), bytes.size()) == TALLY_OK;
  }

 private:
  std::unique_ptr<tally_code, impl::Releaser<tally_code_free>> code_;
};

}  // namespace api
}  // namespace tally
