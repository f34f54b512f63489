#include "io/line_blocks.h"

#include <algorithm>
#include <future>

namespace tally::tool {

struct LineBlocks::Ahead {
  std::future<std::string_view> block;
};

LineBlocks::LineBlocks(InputFile& file) : file_(file), ahead_(std::make_unique<Ahead>()) {
  file.skip_byte_order_mark();
}
LineBlocks::~LineBlocks() = default;

std::string_view LineBlocks::next() {
  const std::string_view block = ahead_->block.valid() ? ahead_->block.get() : read_block();
  if (!block.empty()) ahead_->block = std::async([this] { return read_block(); });
  return block;
}

std::string_view LineBlocks::read_block() {
  constexpr std::size_t kUsualBytes = 512 << 10;
  std::string& buffer = buffers_[blocks_++ % buffers_.size()];
  buffer.resize(std::clamp(2 * rest_.size(), std::max(buffer.size(), kUsualBytes), kLongestLine));
  std::size_t filled = rest_.copy(buffer.data(), rest_.size());
  for (;; buffer.resize(std::min(2 * filled, kLongestLine))) {
    filled += file_.read(std::span(buffer).subspan(filled));
    const std::string_view text(buffer.data(), filled);
    const std::size_t whole = text.rfind('\n') + 1;  // Zero if there is none.
    rest_ = text.substr(whole);
    if (whole != 0 || filled < buffer.size() || filled == kLongestLine) return text.substr(0, whole);
  }
}

}  // namespace tally::tool
