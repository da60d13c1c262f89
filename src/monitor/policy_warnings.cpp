#include "monitor/policy_warnings.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "monitor/escape.h"

namespace leasehold::monitor {
namespace {

bool drops_writes(const PrefixPolicy& rule) {
  return enforces(rule.policy.guard) || rule.policy.repeats_invalidations();
}

// The part of a group's name that stands before the prefix, or before as much of it as the name
// has.
std::optional<std::string_view> text_in_front(std::string_view group, std::string_view prefix) {
  for (std::size_t start = 1; start < group.size(); ++start) {
    const std::string_view rest = group.substr(start);
    if (group[start - 1] == ':' && (rest.starts_with(prefix) || prefix.starts_with(rest))) {
      return group.substr(0, start);
    }
  }
  return std::nullopt;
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
  std::vector<std::string> warnings;
  const std::set<std::string> checked = std::exchange(checked_groups_, {});
  for (const PrefixReport& group : groups) {
    checked_groups_.insert(group.prefix);
    if (checked.contains(group.prefix) || !policies->match(group.prefix).prefix.empty()) continue;
    for (const PrefixPolicy& rule : policies->rules()) {
      if (rule.is_pattern || rule.prefix.empty()) continue;
      const auto front = text_in_front(group.prefix, rule.prefix);
      if (!front || std::ranges::binary_search(groups, rule.prefix, {}, &PrefixReport::prefix) ||
          !named_rules_.insert(rule.prefix).second) {
        continue;
      }
      const std::string_view pattern_front = front->starts_with(':') ? ":*:" : *front;
      warnings.push_back(fmt::format(
          "warning: [prefix.{}] does not cover the keys that begin with {}. If it should, write "
          "[pattern.{}]",
          literal(rule.prefix), literal(group.prefix),
          literal(std::string{pattern_front} + rule.prefix)));
    }
  }
  return warnings;
}

}  // namespace leasehold::monitor
