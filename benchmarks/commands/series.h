// The catalog's workloads, each run in a new process.
#pragma once

#include <string>
#include <vector>

#include "commands/commands.h"
#include "harness/process.h"

namespace tally::bench {

// The runs of one workload on one rival, at one size.
struct Series {
  enum class Outcome : std::uint8_t { kGood, kFailed, kDisagreed };

  [[nodiscard]] bool good() const { return outcome == Outcome::kGood; }

  std::string rival;
  Sizing sizing;
  Runs runs{};  // The time is that of the workload alone, and the output is its checksum.
  Samples longest_pause_ms{};
  double allocated_objects = 0;  // If the rival counts them.
  Outcome outcome = Outcome::kGood;
};

// Fills each series, and gives them back. They take turns. Each failure is told on standard error.
std::vector<Series> run_series(const std::string& workload, std::vector<Series> all, unsigned runs);

// For each sizing, Tally's series and then Boehm's: tuned under a limit, and stock with none.
std::vector<Series> run_beside_boehm(const std::string& workload, const std::vector<Sizing>& sizings, unsigned runs);

// The name, with the limit if there is one.
std::string workload_title(const std::string& workload, const Sizing& sizing);

// A column of ratios, one for each workload.
class WorkloadRatios {
 public:
  // Gives the cell.
  std::string add(const std::string& workload, double ratio);
  // Geometric means, or "-" where there is nothing to average.
  [[nodiscard]] std::string mean_of_all() const;
  [[nodiscard]] std::string mean_of_main() const;

 private:
  Samples all_, main_;
};

// Ends a table with the means of its columns of ratios; a null column stays blank. The main workloads get a row if
// they were all run.
void add_mean_rows(std::vector<Row>& rows, const Comparison& comparison,
                   const std::vector<const WorkloadRatios*>& columns);

}  // namespace tally::bench
