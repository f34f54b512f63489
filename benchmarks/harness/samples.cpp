#include "harness/samples.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace tally::bench {

double quantile(Samples values, double fraction) {
  std::ranges::sort(values);
  const double rank = fraction * static_cast<double>(values.size() - 1);
  return std::lerp(values.at(static_cast<std::size_t>(rank)), values.at(static_cast<std::size_t>(std::ceil(rank))),
                   rank - std::floor(rank));
}

double geometric_mean(const Samples& values) {
  double log_sum = 0;
  for (const double value : values) log_sum += std::log(value);
  return std::exp(log_sum / static_cast<double>(values.size()));
}

std::pair<double, double> median_interval(const Samples& values) {
  // The number of samples under the true median is binomial, with a deviation of sqrt(size) / 2.
  const double reach = std::min(0.5, 1.96 / (2 * std::sqrt(values.size())));
  return {quantile(values, 0.5 - reach), quantile(values, 0.5 + reach)};
}

Samples paired_ratios(const Samples& values, const Samples& baseline) {
  Samples ratios(values.size());
  std::ranges::transform(values, baseline, ratios.begin(), std::divides());
  return ratios;
}

}  // namespace tally::bench
