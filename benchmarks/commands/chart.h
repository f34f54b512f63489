#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tally::bench {

// One workload's times in milliseconds, one for each limit. Nothing where the run did not fit.
struct Panel {
  std::string title;  // A name from the catalog, so it needs no escaping.
  std::vector<std::optional<double>> tally{}, boehm{};
};

// An SVG file with a small plot for each panel. `factors` are the limits, as multiples of the live size, in order.
std::string draw_chart(std::span<const double> factors, const std::vector<Panel>& panels);

}  // namespace tally::bench
