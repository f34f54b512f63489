#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "commands/commands.h"
#include "harness/process.h"

namespace tally::bench {

int run_here(const std::string& workload_name, const std::string& rival, const Sizing& sizing) {
  const Workload& workload = workloads().at(workload_name);
  auto body = [&](benchmark::State& state) {
    while (state.KeepRunning()) {
      Measurement result = workload.measure_on.at(rival)(sizing.heap_for(workload), sizing.scale);
      state.SetIterationTime(result.seconds);
      state.SetLabel(fmt::format("checksum={:016x}", result.checksum));
      state.counters["peak_rss_bytes"] = own_status_bytes("VmHWM:");
      if (result.longest_pause_ns) state.counters["longest_pause_ns"] = static_cast<double>(*result.longest_pause_ns);
      if (result.allocated_objects) state.counters["objects"] = static_cast<double>(*result.allocated_objects);
    }
  };
  // Once only: Boehm cannot start afresh, and peak RSS belongs to the process.
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns what it registers.
  benchmark::RegisterBenchmark(fmt::format("{}/{}", workload_name, rival).c_str(), body)
      ->Iterations(1)
      ->Repetitions(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
  return benchmark::RunSpecifiedBenchmarks() == 1 ? 0 : 1;
}

}  // namespace tally::bench
