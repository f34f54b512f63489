// A cache with a chained hash table and a recency list. Half the look-ups miss, and each miss evicts the oldest entry.

#include "harness/registration.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

template <class M>
class Lru {
 public:
  static std::uint64_t peak_live_bytes(double scale) {
    std::size_t capacity = scaled(kCapacity, scale);
    return Buckets::bytes(capacity) + capacity * (sizeof(Entry) + Value::bytes((kMinWords + kMaxWords) / 2));
  }

  static std::uint64_t run(M m, double scale) {
    define<Entry, Buckets, Value>(m);
    std::size_t capacity = scaled(kCapacity, scale);
    Lru cache(m, capacity);
    Random random;
    std::uint64_t checksum = 0;
    for (std::size_t i = scaled(kLookups, scale); i > 0; i--) {
      std::uint64_t key = random.below(2 * capacity);
      if (Entry* entry = cache.find(m, key)) {
        checksum += entry->value->digest();
      } else {
        cache.insert(m, key, Value::create(m, kMinWords + random.below(kMaxWords - kMinWords + 1), i));
      }
    }
    return checksum;
  }

 private:
  static constexpr std::size_t kCapacity = 620'000;
  static constexpr std::size_t kLookups = 6'000'000;
  static constexpr std::size_t kMinWords = 2, kMaxWords = 64;

  using Value = Blob<M, 3>;
  struct Entry {
    static constexpr tally_type kType = 1;
    static constexpr tally_type_info layout() {
      return {.name = "entry",
              .refs = TALLY_REF(Entry, chain) | TALLY_REF(Entry, newer) | TALLY_REF(Entry, older) |
                      TALLY_REF(Entry, value)};
    }

    [[no_unique_address]] typename M::Header header;
    std::uint64_t key;
    Entry *chain, *newer, *older;
    Value* value;
  };
  using Buckets = Table<M, Entry, 2>;

  Lru(M m, std::size_t capacity) : capacity_(capacity), buckets_root_(m, buckets_), ring_root_(m, ring_) {
    buckets_ = Buckets::create(m, capacity);
    ring_ = make<Entry, Fill::kZeroed>(m);
    ring_->newer = ring_->older = ring_;
  }

  Entry*& bucket(std::uint64_t key) { return buckets_->at((key * 0x9E3779B97F4A7C15U >> 32) * capacity_ >> 32); }

  static void unlink(M m, Entry* entry) {
    m.store(entry->newer, entry->newer->older, entry->older);
    m.store(entry->older, entry->older->newer, entry->newer);
  }

  // `entry` already points to its neighbours.
  static void link(M m, Entry* entry) {
    m.store(entry->newer, entry->newer->older, entry);
    m.store(entry->older, entry->older->newer, entry);
  }

  Entry* find(M m, std::uint64_t key) {
    Entry* entry = bucket(key);
    while (entry != nullptr && entry->key != key) entry = entry->chain;
    if (entry == nullptr) return nullptr;
    unlink(m, entry);
    m.store(entry, entry->newer, ring_);
    m.store(entry, entry->older, ring_->older);
    link(m, entry);
    return entry;
  }

  void insert(M m, std::uint64_t key, Value* value) {
    Root root(m, value);
    Entry* entry = make<Entry>(m);
    entry->key = key;
    entry->chain = bucket(key);
    entry->newer = ring_;
    entry->older = ring_->older;
    entry->value = value;
    link(m, entry);
    m.store(buckets_, bucket(key), entry);
    if (size_ == capacity_) {
      evict(m, ring_->newer);
    } else {
      size_++;
    }
  }

  void evict(M m, Entry* entry) {
    unlink(m, entry);
    void* holder = buckets_;
    Entry** slot = &bucket(entry->key);
    while (*slot != entry) {
      holder = *slot;
      slot = &(*slot)->chain;
    }
    m.store(holder, *slot, entry->chain);
    // A conservative collector that found a dead entry would otherwise keep every later one through it.
    entry->chain = entry->newer = entry->older = nullptr;
    m.release(entry->value);
    m.release(entry);
  }

  std::size_t capacity_;
  std::size_t size_ = 0;
  Buckets* buckets_ = nullptr;
  Entry* ring_ = nullptr;  // Holds no value. Its `older` is the newest entry, and its `newer` the oldest.
  Root<M> buckets_root_, ring_root_;
};

const Registration<Lru> kRegistration("lru", "an LRU cache of 200 MB, with values of 16 to 512 bytes");

}  // namespace
}  // namespace tally::bench
