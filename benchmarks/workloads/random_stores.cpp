// New objects replace old ones at random places in one huge array, so every store is from old to young.

#include "harness/registration.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

template <class M>
struct RandomStores {
  static constexpr std::size_t kSlots = 4'200'000;
  static constexpr std::size_t kStores = 16'000'000;

  static std::uint64_t peak_live_bytes(double scale) { return Cells<M>::bytes(scaled(kSlots, scale)); }

  static std::uint64_t run(M m, double scale) {
    define<Cell<M>, typename Cells<M>::Array>(m);
    std::size_t slots = scaled(kSlots, scale);
    auto* cells = Cells<M>::create(m, slots);
    Root root(m, cells);
    Random random;
    for (std::size_t i = scaled(kStores, scale); i > 0; i--) {
      Cell<M>* cell = Cell<M>::create(m, i);
      Cell<M>*& slot = cells->at(random.below(slots));
      m.release(slot);
      m.store(cells, slot, cell);
    }
    return Cells<M>::sum(cells, slots);
  }
};

const Registration<RandomStores> kRegistration("random-stores", "new objects stored at random into a 168 MB table");

}  // namespace
}  // namespace tally::bench
