#include "advice/missed_prefixes.h"

#include <algorithm>
#include <optional>
#include <string_view>

namespace leasehold::advice {
namespace {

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

std::vector<MissedPrefix> missed_prefixes(const Policies& policies,
                                          const std::set<std::string>& groups) {
  std::vector<MissedPrefix> missed;
  for (const std::string& group : groups) {
    if (!policies.match(group).prefix.empty()) continue;
    for (const PrefixPolicy& rule : policies.rules()) {
      if (rule.is_pattern || rule.prefix.empty()) continue;
      const auto front = text_in_front(group, rule.prefix);
      if (!front || groups.contains(rule.prefix) ||
          std::ranges::count(missed, rule.prefix, &MissedPrefix::rule) > 0) {
        continue;
      }
      missed.push_back({rule.prefix, group,
                        std::string{front->starts_with(':') ? ":*:" : *front} + rule.prefix});
    }
  }
  return missed;
}

}  // namespace leasehold::advice
