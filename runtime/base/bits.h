#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tally {

// A view of a bitmap that lives elsewhere. Ranges are [begin, end). Not atomic.
class Bits {
 public:
  static constexpr std::size_t kPerWord = 64;
  static constexpr std::uint64_t kAll = ~std::uint64_t{0};

  struct Run {
    std::size_t begin, end;
    [[nodiscard]] std::size_t size() const { return end - begin; }
  };

  explicit Bits(std::uint64_t* words) : words_(words) {}

  static constexpr std::uint64_t mask_of(std::size_t index) { return std::uint64_t{1} << index % kPerWord; }
  // The lowest `count` bits, for a count of at least 1.
  static constexpr std::uint64_t low_mask(std::size_t count) { return kAll >> (kPerWord - std::min(count, kPerWord)); }

  [[nodiscard]] std::uint64_t& word_of(std::size_t index) const { return words_[index / kPerWord]; }
  [[nodiscard]] bool test(std::size_t index) const { return (word_of(index) & mask_of(index)) != 0; }

  // Calls `visit(word, mask)` for each word that the range touches.
  template <class Visit>
  void for_each_word(std::size_t begin, std::size_t end, Visit visit) const {
    while (begin < end) {
      visit(word_of(begin), low_mask(end - begin) << begin % kPerWord);
      begin = (begin | (kPerWord - 1)) + 1;
    }
  }

  void set(std::size_t begin, std::size_t end) const {
    for_each_word(begin, end, [](std::uint64_t& word, std::uint64_t mask) { word |= mask; });
  }
  void clear(std::size_t begin, std::size_t end) const {
    for_each_word(begin, end, [](std::uint64_t& word, std::uint64_t mask) { word &= ~mask; });
  }
  [[nodiscard]] std::size_t count(std::size_t begin, std::size_t end) const {
    std::size_t total = 0;
    for_each_word(begin, end, [&](std::uint64_t word, std::uint64_t mask) { total += std::popcount(word & mask); });
    return total;
  }

  // The first index with that value, or `end`.
  [[nodiscard]] std::size_t find(bool value, std::size_t begin, std::size_t end) const {
    const std::uint64_t flip = value ? 0 : kAll;
    while (begin < end) {
      const std::uint64_t word = (word_of(begin) ^ flip) >> begin % kPerWord;
      if (word != 0) return std::min(begin + std::countr_zero(word), end);
      begin = (begin | (kPerWord - 1)) + 1;
    }
    return end;
  }

  // One more than the last index with that value, or `begin`.
  [[nodiscard]] std::size_t past_last(bool value, std::size_t begin, std::size_t end) const {
    const std::uint64_t flip = value ? 0 : kAll;
    while (end > begin) {
      const std::size_t base = (end - 1) / kPerWord * kPerWord;
      const std::uint64_t word = (word_of(base) ^ flip) & low_mask(end - base);
      if (word != 0) return std::max<std::size_t>(begin, base + std::bit_width(word));
      end = base;
    }
    return begin;
  }

  // The first run of that value. Empty, and at `end`, if there is none.
  [[nodiscard]] Run find_run(bool value, std::size_t begin, std::size_t end) const {
    const std::size_t first = find(value, begin, end);
    return {first, find(!value, first, end)};
  }

  // `visit` may change the bits of the run that it is given.
  template <class Visit>
  void for_each_run(bool value, std::size_t begin, std::size_t end, Visit visit) const {
    for (Run run = find_run(value, begin, end); run.begin < end; run = find_run(value, run.end, end)) visit(run);
  }

 private:
  std::uint64_t* words_;
};

// Output number `index` of Steele, Lea and Flood's SplitMix64 generator.
constexpr std::uint64_t split_mix(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + index * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

}  // namespace tally
