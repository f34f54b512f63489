#include <cmath>

#include "commands/commands.h"

namespace tally::bench {

int audit(double scale) {
  constexpr double kTolerance = 0.01;
  std::vector<Row> rows = {{"workload", "declared MB", "measured MB", "verdict"}};
  int status = 0;
  for (const auto& [name, workload] : workloads()) {
    double declared = static_cast<double>(workload.declared_live_bytes(scale)) / kMegabyte;
    double measured = static_cast<double>(workload.measured_live_bytes(scale)) / kMegabyte;
    bool agrees = std::abs(declared - measured) <= kTolerance * measured;
    if (!agrees) status = 1;
    rows.push_back({name, number(declared, 2), number(measured, 2), agrees ? "ok" : "wrong"});
  }
  print_table(rows, 1, TableStyle::kText);
  return status;
}

}  // namespace tally::bench
