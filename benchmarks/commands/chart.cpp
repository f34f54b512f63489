#include "commands/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tally::bench {
namespace {

constexpr std::size_t kColumns = 4;
constexpr double kCellWidth = 215, kCellHeight = 150, kHeadingHeight = 34;
constexpr double kPlotLeft = 46, kPlotTop = 24, kPlotWidth = 150, kPlotHeight = 96;
constexpr const char* kTallyColour = "#0b66c3";
constexpr const char* kBoehmColour = "#b45309";

// The next number of one significant digit.
double axis_top(const Panel& panel) {
  double most = 1;
  for (const auto* times : {&panel.tally, &panel.boehm}) {
    for (const auto& time : *times) most = std::max(most, time.value_or(0));
  }
  const double unit = std::pow(10, std::floor(std::log10(most)));
  return std::ceil(most / unit) * unit;
}

std::string draw_panel(std::span<const double> factors, const Panel& panel) {
  const double top = axis_top(panel);
  const auto x_of = [&](std::size_t i) {
    return kPlotWidth * std::log(factors[i] / factors.front()) / std::log(factors.back() / factors.front());
  };
  std::string svg = fmt::format(R"(<text y="-9" font-weight="bold">{}</text>)"
                                R"(<path d="M0 0V{}H{}" fill="none" stroke="#999"/>)"
                                R"(<g text-anchor="end"><text x="-5" y="4">{}</text><text x="-5" y="{}">0</text></g>)",
                                panel.title, kPlotHeight, kPlotWidth, top, kPlotHeight + 4);
  for (std::size_t i = 0; i < factors.size(); i++) {
    svg += fmt::format(R"(<text x="{:.0f}" y="{}" text-anchor="middle">{}x</text>)", x_of(i), kPlotHeight + 15,
                       factors[i]);
  }
  for (const auto& [times, colour] : {std::pair{&panel.boehm, kBoehmColour}, {&panel.tally, kTallyColour}}) {
    std::string points;
    for (std::size_t i = 0; i < factors.size(); i++) {
      if (!(*times)[i]) continue;
      const double y = kPlotHeight * (1 - *(*times)[i] / top);
      points += fmt::format("{:.0f},{:.1f} ", x_of(i), y);
      svg += fmt::format(R"(<circle cx="{:.0f}" cy="{:.1f}" r="2.5" fill="{}"/>)", x_of(i), y, colour);
    }
    svg += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>)", points, colour);
  }
  return svg;
}

}  // namespace

std::string draw_chart(std::span<const double> factors, const std::vector<Panel>& panels) {
  const std::size_t rows = (panels.size() + kColumns - 1) / kColumns;
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}" font-family="sans-serif" font-size="11">)"
      R"(<rect width="100%" height="100%" fill="white"/><text x="10" y="20" font-size="13">)"
      R"(Milliseconds against the limit, as a multiple of the live size: <tspan fill="{}" font-weight="bold">Tally</tspan>)"
      R"( and <tspan fill="{}" font-weight="bold">tuned Boehm</tspan>. No point: out of memory.</text>)"
      "\n",
      kColumns * kCellWidth, kHeadingHeight + static_cast<double>(rows) * kCellHeight, kTallyColour, kBoehmColour);
  for (std::size_t i = 0; i < panels.size(); i++) {
    const std::size_t row = i / kColumns;
    svg += fmt::format(
        "<g transform=\"translate({} {})\">{}</g>\n", static_cast<double>(i % kColumns) * kCellWidth + kPlotLeft,
        kHeadingHeight + static_cast<double>(row) * kCellHeight + kPlotTop, draw_panel(factors, panels[i]));
  }
  return svg + "</svg>\n";
}

}  // namespace tally::bench
