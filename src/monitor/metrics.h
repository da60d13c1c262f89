#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace leasehold::monitor {

// Writes Prometheus's text format. Names and help are the program's own; label values may be any
// bytes. promtool wants counters to end in `_total`, and base units (`_seconds`, `_bytes`).
class Metrics {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;
  enum class Type : std::uint8_t { counter, gauge };

  // A metric with one sample.
  void counter(std::string_view name, std::string_view help, double value);
  void gauge(std::string_view name, std::string_view help, double value);

  // A metric with labels: declare it, then add each of its samples.
  void declare(Type type, std::string_view name, std::string_view help);
  void sample(Labels labels, double value);

  // `counts` are not cumulative, and have one more entry than `upper_bounds`, for the overflow.
  void histogram(std::string_view name, std::string_view help, std::span<const double> upper_bounds,
                 std::span<const std::uint64_t> counts, double sum);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void write_header(std::string_view type, std::string_view name, std::string_view help);
  void write_sample(std::string_view suffix, Labels labels, double value);

  std::string name_;  // Of the metric declared last.
  std::string text_;
};

}  // namespace leasehold::monitor
