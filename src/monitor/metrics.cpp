#include "monitor/metrics.h"

#include <array>
#include <charconv>
#include <cmath>

#include "monitor/escape.h"

namespace leasehold::monitor {
namespace {

std::string sample_value(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "+Inf" : "-Inf";
  std::array<char, 32> digits{};
  const auto written =
      std::to_chars(digits.begin(), digits.end(), value, std::chars_format::general, 15);
  return {digits.data(), written.ptr};
}

}  // namespace

void Metrics::counter(std::string_view name, std::string_view help, double value) {
  declare(Type::counter, name, help);
  sample({}, value);
}

void Metrics::gauge(std::string_view name, std::string_view help, double value) {
  declare(Type::gauge, name, help);
  sample({}, value);
}

void Metrics::declare(Type type, std::string_view name, std::string_view help) {
  write_header(type == Type::counter ? "counter" : "gauge", name, help);
}

void Metrics::sample(Labels labels, double value) { write_sample("", labels, value); }

void Metrics::histogram(std::string_view name, std::string_view help,
                        std::span<const double> upper_bounds, std::span<const std::uint64_t> counts,
                        double sum) {
  write_header("histogram", name, help);
  double total = 0;
  for (std::size_t bucket = 0; bucket < counts.size(); ++bucket) {
    total += static_cast<double>(counts[bucket]);
    const double bound = bucket < upper_bounds.size() ? upper_bounds[bucket] : HUGE_VAL;
    write_sample("_bucket", {{"le", sample_value(bound)}}, total);
  }
  write_sample("_sum", {}, sum);
  write_sample("_count", {}, total);
}

void Metrics::write_header(std::string_view type, std::string_view name, std::string_view help) {
  name_ = name;
  text_.append("# HELP ").append(name).append(" ").append(help).append("\n");
  text_.append("# TYPE ").append(name).append(" ").append(type).append("\n");
}

void Metrics::write_sample(std::string_view suffix, Labels labels, double value) {
  text_.append(name_).append(suffix);
  std::string_view separator = "{";
  for (const auto& [label, content] : labels) {
    text_.append(separator).append(label).append("=").append(literal(content));
    separator = ",";
  }
  text_.append(labels.size() == 0 ? " " : "} ").append(sample_value(value)).append("\n");
}

}  // namespace leasehold::monitor
