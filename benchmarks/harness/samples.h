// Statistics of repeated measurements. No function takes an empty list.
#pragma once

#include <utility>
#include <vector>

namespace tally::bench {

using Samples = std::vector<double>;

double quantile(Samples values, double fraction);
inline double median(const Samples& values) { return quantile(values, 0.5); }
inline double minimum(const Samples& values) { return quantile(values, 0); }
double geometric_mean(const Samples& values);

// The ends of a 95% confidence interval for the median.
std::pair<double, double> median_interval(const Samples& values);

// Each sample over the baseline's of the same round, with which it shares most of the machine's noise.
Samples paired_ratios(const Samples& values, const Samples& baseline);

}  // namespace tally::bench
