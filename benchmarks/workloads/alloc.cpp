// Short-lived 32-byte objects, beside a live set that never changes.

#include "harness/registration.h"
#include "workloads/churn.h"

namespace tally::bench {
namespace {

template <class M>
struct Alloc {
  static constexpr std::size_t kLiveCells = 300'000;
  static constexpr std::size_t kAllocations = 100'000'000;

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

const Registration<Alloc> kOneThread("alloc", "100 million short-lived 32-byte objects");
const Registration<Alloc> kTwoThreads("alloc-2", "the same on each of two threads", 2);

}  // namespace
}  // namespace tally::bench
