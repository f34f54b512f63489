#include "commands/series.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

namespace tally::bench {
namespace {

// A hypervisor may take back the guest's free pages, and charges for their next touch several times what the kernel
// does. Without this, a rival that follows a hungrier one would be spared that, and the others would not.
void warm_free_memory(const std::string& workload, const Sizing& sizing) {
  const auto& entry = workloads().at(workload);
  std::size_t bytes = Sizing{.scale = sizing.scale, .threads = sizing.threads}.heap_for(entry).limit_bytes.value_or(0);
  bytes = static_cast<std::size_t>(static_cast<double>(bytes) * std::max(1.25, sizing.factor * 0.6));
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return;
  madvise(memory, bytes, MADV_HUGEPAGE);
  std::memset(memory, 1, bytes);
  munmap(memory, bytes);
}

// Google Benchmark's record of the run, or nothing if the run failed.
std::optional<nlohmann::json> run_in_new_process(const std::string& workload, const std::string& rival,
                                                 const Sizing& sizing) {
  // The shell sees only numbers and the catalog's own names.
  std::string command =
      fmt::format("exec /proc/{}/exe run {} {} --scale {} --threads {} {} --benchmark_format=json", getpid(), workload,
                  rival, sizing.scale, sizing.threads,
                  sizing.default_sizing ? "--default-sizing" : fmt::format("--factor {}", sizing.factor));
  std::FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) fail("cannot start a process");
  auto output = nlohmann::json::parse(pipe, nullptr, /*allow_exceptions=*/false);
  if (pclose(pipe) != 0 || output.is_discarded()) return std::nullopt;
  return output.at("benchmarks").at(0);
}

}  // namespace

std::vector<Series> run_interleaved(const std::string& workload, const Comparison& comparison) {
  std::vector<Series> all;
  for (const std::string& rival : comparison.rivals) all.push_back({rival});
  std::string first_checksum;
  for (unsigned run = 0; run < comparison.runs; run++) {
    for (std::size_t turn = 0; turn < all.size(); turn++) {
      Series& series = all[(run + turn) % all.size()];  // Each round starts with another rival.
      if (!series.failure.empty()) continue;
      warm_free_memory(workload, comparison.sizing);
      auto record = run_in_new_process(workload, series.rival, comparison.sizing);
      if (!record) {
        series.failure = "failed";
        continue;
      }
      std::string checksum = record->at("label");
      if (first_checksum.empty()) first_checksum = checksum;
      if (checksum != first_checksum) series.failure = fmt::format("gave {}, not {}", checksum, first_checksum);
      series.milliseconds.push_back(record->at("real_time"));
      series.rss_bytes.push_back(record->at("peak_rss_bytes"));
      if (record->contains("longest_pause_ns")) series.longest_pause_ns.push_back(record->at("longest_pause_ns"));
    }
  }
  return all;
}

}  // namespace tally::bench
