#include "drill/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "drill/summary.h"

namespace leasehold::drill {
namespace {

constexpr int kMostStrides = 5;   // More labels than this would touch on a phone.
constexpr double kOverrun = 1.1;  // A run that ends this late keeps the labels of a punctual one.
constexpr double kFinestSeconds = 0.1;

// Places are percentages of the chart's box, from its top left.
struct Axes {
  double seconds;
  double rate;

  [[nodiscard]] double x(double time) const { return 100 * time / seconds; }
  [[nodiscard]] double y(double queries) const { return 100 - 100 * queries / rate; }
};

// The smallest of 1, 2, 5, 10, 20 and so on that covers `top` in kMostStrides.
double tick_stride(double top) {
  const double decade = std::pow(10, std::floor(std::log10(top / kMostStrides)));
  for (const double factor : {1, 2, 5}) {
    if (decade * factor * kMostStrides >= top) return decade * factor;
  }
  return decade * 10;
}

double step_seconds(const Outcome& outcome) {
  return std::chrono::duration<double>{outcome.step()}.count();
}

Axes axes_of(const Outcome& outcome, const std::vector<Curve>& curves, Scale scale) {
  double highest = 10;
  std::size_t steps = 0;
  for (const Measurement& measurement : outcome.measurements) {
    const bool drawn = std::ranges::count(curves, &measurement, &Curve::measurement) > 0;
    if (!drawn && scale == Scale::own) continue;
    const std::vector<double> rates = outcome.load(measurement);
    highest = std::max(highest, std::ranges::max(rates));
    steps = std::max(steps, rates.size());
  }
  const double stride = tick_stride(highest);
  return {step_seconds(outcome) * static_cast<double>(steps), std::ceil(highest / stride) * stride};
}

std::string grid_and_labels(const Axes& axes) {
  std::string svg;
  const double rate_stride = tick_stride(axes.rate);
  for (int tick = 0; tick * rate_stride <= axes.rate; ++tick) {
    svg += fmt::format(R"(<line x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>)"
                       R"(<text x="-6" y="{0:.2f}%" dy="4" text-anchor="end">{1}</text>)",
                       axes.y(tick * rate_stride), grouped(tick * rate_stride));
  }
  const double time_stride = std::max(tick_stride(axes.seconds / kOverrun), kFinestSeconds);
  for (int tick = 0; tick * time_stride <= axes.seconds; ++tick) {
    svg += fmt::format(R"(<text x="{:.2f}%" y="100%" dy="20" text-anchor="middle">{:g} s</text>)",
                       axes.x(tick * time_stride), tick * time_stride);
  }
  return svg;
}

std::string staircase(const std::vector<double>& rates, double step, const Axes& axes) {
  std::string path = fmt::format("M0,{:.2f}", axes.y(rates.front()));
  double time = 0;
  for (const double rate : rates) {
    time += step;
    path += fmt::format("V{:.2f}H{:.2f}", axes.y(rate), axes.x(time));
  }
  return fmt::format(R"(<path class="area" d="{0}V100H0Z"/><path class="line" d="{0}"/>)", path);
}

}  // namespace

std::string load_chart(const Outcome& outcome, const std::vector<Curve>& curves, Scale scale) {
  const Axes axes = axes_of(outcome, curves, scale);
  std::vector<std::string_view> names;
  std::string drawn;
  for (const auto& [measurement, css_class] : curves) {
    names.push_back(to_string(measurement->strategy));
    drawn += fmt::format(R"(<g class="{}">{}</g>)", css_class,
                         staircase(outcome.load(*measurement), step_seconds(outcome), axes));
  }
  return fmt::format(R"(<svg role="img" aria-label="Source queries a second over time, under {}">)"
                     R"({}<svg viewBox="0 0 100 100" preserveAspectRatio="none">{}</svg></svg>)",
                     fmt::join(names, " and "), grid_and_labels(axes), drawn);
}

}  // namespace leasehold::drill
