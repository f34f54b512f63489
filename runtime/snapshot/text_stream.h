#pragma once

#include <tally/snapshot.h>

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "base/address.h"
#include "gc/callback.h"

namespace tally::snapshot {

// Gathers text into large pieces for a sink. Once the sink has refused one, it gets nothing more.
class TextStream {
 public:
  // Throws bad_alloc.
  explicit TextStream(Callback<tally_snapshot_sink_fn> sink) : sink_(sink), buffer_(kPieceBytes + kRowBytes, '\0') {}

  [[nodiscard]] bool was_refused() const noexcept { return was_refused_; }

  void put(std::string_view text) noexcept {
    while (!text.empty()) {
      const std::size_t copied = text.copy(&buffer_[used_], buffer_.size() - used_);
      text.remove_prefix(copied);
      advance_to(used_ + copied);
    }
  }

  // The rows of an array of numbers have a line each.
  void begin_rows() noexcept { is_first_row_ = true; }
  [[gnu::always_inline]] void put_row(auto... numbers) noexcept {
    static_assert(sizeof...(numbers) * (kMostDigits + 1) < kRowBytes);
    char* at = &buffer_[used_];
    *at = ',';
    at += std::exchange(is_first_row_, false) ? 0 : 1;
    ((at = std::to_chars(at, at + kMostDigits, numbers).ptr, *at++ = ','), ...);
    at[-1] = '\n';
    advance_to(at - buffer_.data());
  }

  void flush() noexcept {
    was_refused_ = was_refused_ || (used_ != 0 && !sink_.function(buffer_.data(), used_, sink_.data));
    used_ = 0;
  }

 private:
  static constexpr std::size_t kPieceBytes = 64 * kKiB;
  static constexpr std::size_t kRowBytes = 256;  // Always free, so that a row needs no check.
  static constexpr std::size_t kMostDigits = 20;

  void advance_to(std::size_t used) noexcept {
    used_ = used;
    if (used_ >= kPieceBytes) [[unlikely]]
      flush();
  }

  Callback<tally_snapshot_sink_fn> sink_;
  std::string buffer_;
  std::size_t used_ = 0;
  bool is_first_row_ = true;
  bool was_refused_ = false;
};

}  // namespace tally::snapshot
