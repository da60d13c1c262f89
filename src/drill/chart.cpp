#include "drill/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "drill/summary.h"

namespace leasehold::drill {
namespace {

// From zero to `top`, drawn from `origin` over `length` pixels.
struct Axis {
  double top;
  double origin;
  double length;

  [[nodiscard]] double place(double value) const { return origin + value / top * length; }
};

// The smallest of 1, 2, 5, 10, 20 and so on that covers `top` in `most` strides.
double tick_stride(double top, int most) {
  const double decade = std::pow(10, std::floor(std::log10(top / most)));
  for (const double factor : {1, 2, 5}) {
    if (decade * factor * most >= top) return decade * factor;
  }
  return decade * 10;
}

std::string curve(const std::vector<double>& rates, double step, const Axis& x, const Axis& y) {
  std::string path;
  double time = 0;
  for (const double rate : rates) {
    if (path.empty()) path = fmt::format("M{:.1f},{:.1f}", x.place(0), y.place(rate));
    time += step;
    path += fmt::format("V{:.1f}H{:.1f}", y.place(rate), x.place(time));
  }
  return fmt::format(R"(<path class="area" d="{0}V{1:.1f}H{2:.1f}Z"/><path class="line" d="{0}"/>)",
                     path, y.place(0), x.place(0));
}

}  // namespace

std::string load_chart(const Outcome& outcome, const std::vector<const Measurement*>& shown,
                       ChartSize size) {
  const double step = std::chrono::duration<double>{outcome.step()}.count();
  double highest = 10;
  double longest = 0;
  for (const Measurement& measurement : outcome.measurements) {
    const std::vector<double> rates = outcome.load(measurement);
    highest = std::max(highest, std::ranges::max(rates));
    longest = std::max(longest, step * static_cast<double>(rates.size()));
  }
  constexpr int kLeft = 46, kRight = 14, kTop = 10, kBottom = 24;
  const double rate_stride = tick_stride(highest, 5);
  const Axis x{longest, kLeft, static_cast<double>(size.width - kLeft - kRight)};
  const Axis y{std::ceil(highest / rate_stride) * rate_stride,
               static_cast<double>(size.height - kBottom),
               static_cast<double>(kTop + kBottom - size.height)};

  std::string svg = fmt::format(
      R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Source queries a second over time">)",
      size.width, size.height);
  for (int tick = 0; tick * rate_stride <= y.top; ++tick) {
    const double height = y.place(tick * rate_stride);
    svg += fmt::format(R"(<path class="grid" d="M{},{:.1f}h{}"/>)", kLeft, height, x.length);
    svg += fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft - 6,
                       height + 4, grouped(tick * rate_stride));
  }
  const double time_stride = tick_stride(longest, 7);
  for (int tick = 0; tick * time_stride <= longest; ++tick) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g} s</text>)",
                       x.place(tick * time_stride), size.height - 6, tick * time_stride);
  }
  for (const Measurement* measurement : shown) {
    svg += fmt::format(R"(<g class="{}">{}</g>)", to_string(measurement->strategy),
                       curve(outcome.load(*measurement), step, x, y));
  }
  return svg + "</svg>";
}

}  // namespace leasehold::drill
