#include "mem/region.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <span>

namespace tally {
namespace {

std::span<std::uint64_t, kRegionWords / Bits::kPerWord> mark_words(const Region& region) {
  return std::span<std::uint64_t, kRegionWords / Bits::kPerWord>(&region.marks().word_of(0),
                                                                 kRegionWords / Bits::kPerWord);
}

}  // namespace

void Region::clear_marks() const noexcept { std::ranges::fill(mark_words(*this), 0); }

void Region::mark_first(std::size_t bytes) noexcept {
  const auto words = mark_words(*this);
  const std::size_t whole = bytes / kWordBytes / Bits::kPerWord;
  std::ranges::fill(words.first(whole), Bits::kAll);
  std::ranges::fill(words.subspan(whole), 0);
  marks().set(whole * Bits::kPerWord, bytes / kWordBytes);
  live_bytes = bytes;
  live_runs = bytes == 0 ? 0 : 1;
  sure_fit = kRegionBytes - live_bytes;
}

void Region::measure() noexcept {
  std::uint64_t any = 0;
  std::uint64_t all = Bits::kAll;
  for (const std::uint64_t word : mark_words(*this)) {
    any |= word;
    all &= word;
  }
  if (any == 0 || all == Bits::kAll) {  // Common, and the loop above is vectorized.
    live_bytes = any == 0 ? 0 : kRegionBytes;
    live_runs = any == 0 ? 0 : 1;
    sure_fit = kRegionBytes - live_bytes;
    return;
  }

  std::uint32_t live_words = 0;
  std::uint32_t runs = 0;
  std::size_t open_hole = 0;  // In words, as is the next.
  std::size_t longest_hole = 0;
  std::uint64_t carry = 0;
  // Stretches with no mark are skipped: a nursery's region often has only an object or two left in it.
  constexpr std::size_t kStretchWords = 16;
  for (std::span<const std::uint64_t> rest = mark_words(*this); !rest.empty(); rest = rest.subspan(kStretchWords)) {
    const auto stretch = rest.first<kStretchWords>();
    if (std::reduce(stretch.begin(), stretch.end(), std::uint64_t{0}, std::bit_or()) == 0) {
      open_hole += kStretchWords * Bits::kPerWord;
      carry = 0;
      continue;
    }
    for (const std::uint64_t word : stretch) {
      live_words += std::popcount(word);
      runs += std::popcount(word & ~(word << 1 | carry));
      carry = word >> (Bits::kPerWord - 1);
      open_hole += std::countr_zero(word);
      longest_hole = std::max(longest_hole, open_hole);
      if (word != 0) open_hole = std::countl_zero(word);
    }
  }
  live_bytes = live_words * kWordBytes;
  live_runs = runs;
  // The longest hole is no shorter than the mean one, nor than any that reaches the edge of a bitmap word, as long ones
  // do.
  const std::uint32_t holes = std::max(runs + 1 - (marks().test(0) ? 1 : 0) - (carry != 0 ? 1 : 0), 1U);
  sure_fit = static_cast<std::uint32_t>(std::max(free_bytes() / holes, std::max(longest_hole, open_hole) * kWordBytes));
}

}  // namespace tally
