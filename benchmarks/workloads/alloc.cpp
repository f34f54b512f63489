// Short-lived 32-byte objects, beside a live set that never changes.

#include "harness/registration.h"
#include "workloads/churn.h"

namespace tally::bench {
namespace {

constexpr std::size_t kBallastWords = 1'500'000;
constexpr std::size_t kLiveCells = 300'000;
constexpr std::size_t kAllocations = 100'000'000;

// The live set is one pointer-free block, which costs no collector anything to mark.
template <class M>
struct Alloc {
  using Ballast = Blob<M, 2>;

  static std::uint64_t peak_live_bytes(double scale) { return Ballast::bytes(scaled(kBallastWords, scale)); }

  static std::uint64_t run(M m, double scale) {
    define<Cell<M>, Ballast>(m);
    Ballast* live = Ballast::create(m, scaled(kBallastWords, scale), 1);
    Root root(m, live);
    std::uint64_t checksum = churn(m, scaled(kAllocations, scale));
    return checksum + live->digest();
  }
};

// The live set is small objects, which a collector without generations marks again in every cycle.
template <class M>
struct AllocBesideObjects {
  static std::uint64_t peak_live_bytes(double scale) { return Cells<M>::bytes(scaled(kLiveCells, scale)); }

  static std::uint64_t run(M m, double scale) {
    define<Cell<M>, typename Cells<M>::Array>(m);
    std::size_t length = scaled(kLiveCells, scale);
    auto* live = Cells<M>::create(m, length);
    Root root(m, live);
    std::uint64_t checksum = churn(m, scaled(kAllocations, scale));
    return checksum + Cells<M>::sum(live, length);
  }
};

const Registration<Alloc> kOneThread("alloc", "100 million short-lived 32-byte objects, beside 12 MB of plain data");
const Registration<Alloc> kTwoThreads("alloc-2", "the same on each of two threads", 2);
const Registration<AllocBesideObjects> kBesideObjects("alloc-live",
                                                      "the same on one thread, beside 12 MB of small objects");

}  // namespace
}  // namespace tally::bench
