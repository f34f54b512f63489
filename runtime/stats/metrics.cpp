#include "stats/metrics.h"

#include <deque>
#include <vector>

#include "base/fork_gate.h"

namespace tally::metrics {
namespace {

class Catalog {
 public:
  explicit Catalog(const auto&... groups) { (add(groups), ...); }

  [[nodiscard]] std::span<const tally_metric> all() const { return metrics_; }

 private:
  void add(const auto& group) {
    for (const auto& metric : group.metrics) {
      metrics_.push_back({.name = keep(std::string(group.path) + metric.key),
                          .prometheus = keep(prometheus_name(group, metric)),
                          .unit = keep(std::string(metric.unit)),
                          .kind = metric.kind,
                          .meaning = metric.meaning});
    }
  }

  const char* keep(std::string text) { return text.empty() ? nullptr : texts_.emplace_back(std::move(text)).c_str(); }

  std::deque<std::string> texts_;
  std::vector<tally_metric> metrics_;
};

}  // namespace

std::span<const tally_metric> described() {
  const fork_gate::Pass no_fork;  // A child would wait for ever for a static that another thread was making.
  // Never destroyed, as it may be read while the process exits.
  static const Catalog& catalog = *new Catalog(kRun, kSpaces, kLive, kAreas, kRates, kGc, kCauses, kPhases, kTypes,
                                               kLabels, kThreads, kGauges, kProcess);
  return catalog.all();
}

}  // namespace tally::metrics
