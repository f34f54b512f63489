#pragma once

#include "harness/catalog.h"
#include "rivals/boehm.h"
#include "rivals/manual.h"
#include "rivals/tally_cpp.h"
#include "rivals/tally_rival.h"

namespace tally::bench {

// A constant of this type adds a workload to the catalog, compiled for every rival. `W<M>` has two static functions:
//   std::uint64_t run(M m, double scale)         gives a checksum that depends on the objects' contents;
//   std::uint64_t peak_live_bytes(double scale)  is checked by `tally-bench audit`.
template <template <class> class W>
struct Registration {
  Registration(const char* name, const char* summary, unsigned threads = 1) {
    Workload& workload = workloads()[name];
    workload = {summary, threads, W<TallyMutator>::peak_live_bytes, measured_live_bytes, {}};
    std::array<decltype(&measure<Glibc, W>), kRivalNames.size()> in_name_order = {
        measure<TallyRival, W>, measure<CppTally, W>,   measure<ConservativeTally, W>,
        measure<TunedBoehm, W>, measure<StockBoehm, W>, measure<Mimalloc, W>,
        measure<Glibc, W>};
    for (std::size_t i = 0; i < kRivalNames.size(); i++) workload.measure_on[kRivalNames[i]] = in_name_order[i];
  }

  static std::uint64_t measured_live_bytes(double scale) {
    MeterMutator::Reading reading;
    W<MeterMutator>::run({{}, &reading}, scale);
    return reading.peak_bytes;
  }
};

}  // namespace tally::bench
