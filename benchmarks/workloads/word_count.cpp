// A script's dictionary of counts. Keys are new strings that mostly die at once, counts are boxed, and the table
// doubles.

#include <bit>

#include "harness/registration.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

template <class M>
class WordCount {
 public:
  static std::uint64_t peak_live_bytes(double scale) {
    const std::size_t words = scaled(kWords, scale);
    const std::size_t capacity = std::bit_ceil(2 * words);
    const std::size_t entry = Boxed::bytes(kKeyWords) + Boxed::bytes(1);
    // At the end, or at the last doubling.
    return Slots::bytes(2 * capacity) + std::max(words * entry, Slots::bytes(capacity) + capacity / 4 * entry);
  }

  static std::uint64_t run(M m, double scale) {
    define<Boxed, Slots>(m);
    WordCount counts(m);
    Random random;
    const std::size_t words = scaled(kWords, scale);
    std::uint64_t checksum = 0;
    for (std::size_t i = 0, end = scaled(kOccurrences, scale); i < end; i++) {
      // Every word comes up once, and after that the low ones far more often.
      const std::uint64_t word = i < words ? i : random.below(1 + ((words - 1) >> random.below(16)));
      checksum += counts.add(m, Boxed::create(m, kKeyWords, word));
    }
    return checksum;
  }

 private:
  static constexpr std::size_t kWords = 500'000;
  static constexpr std::size_t kOccurrences = 12'000'000;
  static constexpr std::size_t kKeyWords = 3;

  using Boxed = Blob<M, 1>;
  using Slots = Table<M, Boxed, 2>;  // A key, then its count.

  explicit WordCount(M m) : root_(m, slots_) { slots_ = Slots::create(m, 2 * capacity_); }

  std::size_t find(Boxed* key) {
    std::size_t index = (key->words()[0] * 0x9E3779B97F4A7C15U >> 32) & (capacity_ - 1);
    while (slots_->at(2 * index) != nullptr && slots_->at(2 * index)->words()[0] != key->words()[0]) {
      index = (index + 1) & (capacity_ - 1);
    }
    return 2 * index;
  }

  std::uint64_t add(M m, Boxed* key) {
    const std::size_t place = find(key);
    std::uint64_t count = 1;
    if (Boxed* before = slots_->at(place + 1)) {
      count += before->words()[0];
      m.release(before);
      m.release(key);
    } else {
      m.store(slots_, slots_->at(place), key);
      size_++;
    }
    Boxed* boxed = Boxed::create(m, 1, count);
    m.store(slots_, slots_->at(place + 1), boxed);
    if (2 * size_ > capacity_) grow(m);
    return count;
  }

  void grow(M m) {
    Slots* larger = Slots::create(m, 4 * capacity_);
    Slots* old = std::exchange(slots_, larger);
    capacity_ *= 2;
    for (std::size_t from = 0; from < capacity_; from += 2) {
      if (old->at(from) == nullptr) continue;
      const std::size_t to = find(old->at(from));
      m.store(slots_, slots_->at(to), old->at(from));
      m.store(slots_, slots_->at(to + 1), old->at(from + 1));
    }
    m.release(old);
  }

  std::size_t capacity_ = 8;
  std::size_t size_ = 0;
  Slots* slots_ = nullptr;
  Root<M> root_;
};

const Registration<WordCount> kRegistration("word-count", "a growing dictionary of 40 MB, with boxed counts");

}  // namespace
}  // namespace tally::bench
