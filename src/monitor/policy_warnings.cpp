#include "monitor/policy_warnings.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "advice/missed_prefixes.h"
#include "monitor/escape.h"

namespace leasehold::monitor {
namespace {

bool drops_writes(const PrefixPolicy& rule) {
  return enforces(rule.policy.guard) || rule.policy.repeats_invalidations();
}

}  // namespace

std::optional<std::string> blanket_warning(const Policies& policies) {
  if (!std::ranges::all_of(policies.rules(), drops_writes)) return std::nullopt;
  const GuardMode mode = policies.defaults().guard;
  return fmt::format(
      "warning: {} covers every key, so it may drop a session, lock or counter early. Give those a "
      "rule with guard = \"off\" in --config",
      enforces(mode) ? fmt::format("guard {}", to_string(mode)) : "delete-again-after");
}

std::vector<std::string> MissedPrefixes::check(const std::shared_ptr<const Policies>& policies,
                                               std::span<const PrefixReport> groups) {
  if (policies != policies_) {
    policies_ = policies;
    checked_groups_.clear();
    named_rules_.clear();
  }
  std::set<std::string> names;
  for (const PrefixReport& group : groups) names.insert(group.prefix);
  std::vector<std::string> warnings;
  if (std::exchange(checked_groups_, names) == names) return warnings;
  for (const auto& [rule, group, pattern] : advice::missed_prefixes(*policies, names)) {
    if (!named_rules_.insert(rule).second) continue;
    warnings.push_back(fmt::format(
        "warning: [prefix.{}] does not cover the keys that begin with {}. If it should, write "
        "[pattern.{}]",
        literal(rule), literal(group), literal(pattern)));
  }
  return warnings;
}

}  // namespace leasehold::monitor
