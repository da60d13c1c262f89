#include "server/stats/usage_exports.h"

#include <fmt/core.h>

#include <array>
#include <set>
#include <string>

#include "server/stats/hidden_names.h"

namespace leasehold::server {
namespace {

struct GroupFigure {
  std::string_view name;
  std::uint64_t GroupUsage::* value;
  bool is_counter;
  std::string_view help;
};

constexpr std::array<GroupFigure, 5> kGroupFigures{{
    {"items", &GroupUsage::items, false, "A group's items. Estimated in a large cache."},
    {"bytes", &GroupUsage::bytes, false, "Memory in a group's items. Estimated in a large cache."},
    {"hits", &GroupUsage::hits, true, "A group's reads that hit. Sampled at high rates."},
    {"misses", &GroupUsage::misses, true, "A group's reads that missed. Sampled at high rates."},
    {"evictions", &GroupUsage::evictions, true,
     "A group's unexpired items dropped for room. Sampled at high rates."},
}};

// As "0.5" or "2".
std::string factor_text(const MissPrediction& prediction) {
  return fmt::format("{:g}", prediction.memory_factor);
}

// To show a shape only while it has many keys would make the counters of the unnamed rest fall.
Usage usage_to_export(const Observed& observed) {
  Usage usage = observed.cache.usage();
  if (observed.options.settings.dump_enabled) return usage;
  const auto policies = observed.cache.policies();
  std::set<std::string> rules;
  for (const PrefixPolicy& rule : policies->rules()) rules.insert(rule.prefix);
  hide_names(usage.groups, rules, kUsageCounts);
  return usage;
}

}  // namespace

void write_group_stats(const Observed& observed, StatWriter& stat) {
  for (const GroupUsage& group : usage_to_export(observed).groups) {
    stat.scope = prefix_scope(group.prefix);
    for (const GroupFigure& figure : kGroupFigures) stat(figure.name, group.*figure.value);
  }
}

void write_memory_stats(const Observed& observed, StatWriter& stat) {
  for (const MissPrediction& prediction : observed.cache.predictions()) {
    stat(factor_text(prediction) + ":predicted_miss_ratio",
         fmt::format("{:.4f}", prediction.miss_ratio));
  }
}

void export_usage(monitor::Metrics& metrics, const Observed& observed) {
  using enum monitor::Metrics::Type;
  const Usage usage = usage_to_export(observed);
  for (const GroupFigure& figure : kGroupFigures) {
    metrics.declare(
        figure.is_counter ? counter : gauge,
        fmt::format("leasehold_group_{}{}", figure.name, figure.is_counter ? "_total" : ""),
        figure.help);
    for (const GroupUsage& group : usage.groups) {
      metrics.sample({{"prefix", group.prefix}}, static_cast<double>(group.*figure.value));
    }
  }
  metrics.declare(gauge, "leasehold_predicted_miss_ratio",
                  "The share of recent reads that would miss with this many times the memory.");
  for (const MissPrediction& prediction : usage.predictions) {
    metrics.sample({{"memory", factor_text(prediction)}}, prediction.miss_ratio);
  }
}

}  // namespace leasehold::server
