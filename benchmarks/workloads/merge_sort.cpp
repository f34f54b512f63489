// A functional program: it maps over a list of boxed numbers and sorts it, and every pass conses a new list.

#include "harness/registration.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

template <class M>
struct MergeSort {
  static constexpr std::size_t kLength = 400'000;
  static constexpr int kRounds = 4;

  using Number = Blob<M, 2>;
  struct Pair {
    static constexpr tally_type kType = 1;
    static constexpr tally_type_info layout() {
      return {.name = "pair", .refs = TALLY_REF(Pair, first) | TALLY_REF(Pair, rest)};
    }

    [[no_unique_address]] typename M::Header header;
    Number* first;
    Pair* rest;
  };

  static std::uint64_t peak_live_bytes(double scale) {
    return scaled(kLength, scale) * (sizeof(Pair) + Number::bytes(1));
  }

  static std::uint64_t value_of(Pair* pair) { return pair->first->words()[0]; }

  // Moves the first number of `from` to a new pair in front of `to`. Both are roots.
  static void shift(M m, Pair*& from, Pair*& to) {
    Pair* pair = make<Pair>(m);
    pair->first = from->first;
    pair->rest = to;
    to = pair;
    m.release(std::exchange(from, from->rest));
  }

  // Takes `count` numbers off `input`, a root. Consing reverses a merge, so the levels take turns at each order.
  static Pair* sort(M m, Pair*& input, std::size_t count, bool rising) {
    Pair *left = nullptr, *right = nullptr, *merged = nullptr;
    Root left_root(m, left), right_root(m, right), merged_root(m, merged);
    if (count == 1) {
      shift(m, input, merged);
      return merged;
    }
    left = sort(m, input, count / 2, !rising);
    right = sort(m, input, count - count / 2, !rising);
    while (left != nullptr || right != nullptr) {
      const bool takes_left = right == nullptr || (left != nullptr && (value_of(left) > value_of(right)) == rising);
      shift(m, takes_left ? left : right, merged);
    }
    return merged;
  }

  static void cons_number(M m, std::uint64_t value, Pair*& list) {
    Number* number = Number::create(m, 1, value);
    Root root(m, number);
    Pair* pair = make<Pair>(m);
    pair->first = number;
    pair->rest = list;
    list = pair;
  }

  static std::uint64_t run(M m, double scale) {
    define<Pair, Number>(m);
    const std::size_t length = scaled(kLength, scale);
    Pair *unsorted = nullptr, *sorted = nullptr;
    Root unsorted_root(m, unsorted), sorted_root(m, sorted);
    Random random;
    for (std::size_t i = 0; i < length; i++) cons_number(m, random.below(1U << 30), unsorted);
    std::uint64_t checksum = 0;
    for (int round = 0; round < kRounds; round++) {
      sorted = sort(m, unsorted, length, true);
      while (sorted != nullptr) {
        checksum = 3 * checksum + value_of(sorted);
        cons_number(m, random.below(1U << 30) ^ value_of(sorted), unsorted);
        m.release(sorted->first);
        m.release(std::exchange(sorted, sorted->rest));
      }
    }
    return checksum;
  }
};

const Registration<MergeSort> kRegistration("merge-sort",
                                            "a 16 MB list of boxed numbers, mapped and sorted by consing");

}  // namespace
}  // namespace tally::bench
