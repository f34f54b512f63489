// Small objects fill the heap and all but a scattered few die. Large ones follow, which fit in none of the gaps.

#include "harness/registration.h"
#include "workloads/toolkit.h"

namespace tally::bench {
namespace {

template <class M>
struct SizeShift {
  static constexpr std::size_t kCells = 1'600'000;
  static constexpr std::size_t kKeepOneIn = 32;
  static constexpr std::size_t kBlobs = 32'000;
  static constexpr std::size_t kBlobWords = 127;
  static constexpr std::size_t kReplacements = 2'000'000;

  using Large = Blob<M, 3>;
  using Larges = Table<M, Large, 4>;

  static std::uint64_t peak_live_bytes(double scale) { return Cells<M>::bytes(scaled(kCells, scale)); }

  static std::uint64_t run(M m, double scale) {
    define<Cell<M>, typename Cells<M>::Array, Large, Larges>(m);
    std::size_t cell_count = scaled(kCells, scale);
    auto* cells = Cells<M>::create(m, cell_count);
    Root cells_root(m, cells);
    for (std::size_t i = 0; i < cell_count; i++) {
      if (i % kKeepOneIn == 0) continue;
      m.release(cells->at(i));
      cells->at(i) = nullptr;
    }

    std::size_t blob_count = scaled(kBlobs, scale);
    Larges* blobs = Larges::create(m, blob_count);
    Root blobs_root(m, blobs);
    Random random;
    std::uint64_t checksum = 0;
    for (std::size_t i = scaled(kReplacements, scale); i > 0; i--) {
      Large* blob = Large::create(m, kBlobWords, i);
      Large*& slot = blobs->at(random.below(blob_count));
      if (slot != nullptr) {
        checksum += slot->digest();
        m.release(slot);
      }
      m.store(blobs, slot, blob);
    }
    for (std::size_t i = 0; i < cell_count; i += kKeepOneIn) checksum += cells->at(i)->number;
    return checksum;
  }
};

const Registration<SizeShift> kRegistration("size-shift", "64 MB of small objects, 1 in 32 kept, then 1 KiB objects");

}  // namespace
}  // namespace tally::bench
