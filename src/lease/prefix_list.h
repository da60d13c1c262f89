#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace leasehold::lease {

inline constexpr std::size_t kMaxPrefixRules = 256;

// Adds a rule about a key prefix to a bounded list, losing nothing: in a full list the most similar
// rule absorbs it, and then covers their common prefix. True if it came to that.
template <class Rule>
bool add_or_widen(std::vector<Rule>& rules, Rule rule) {
  if (rules.size() < kMaxPrefixRules) {
    rules.push_back(std::move(rule));
    return false;
  }
  const auto common_length = [&](const Rule& other) {
    return std::ranges::mismatch(other.prefix, rule.prefix).in1 - other.prefix.begin();
  };
  Rule& nearest = *std::ranges::max_element(rules, {}, common_length);
  nearest.prefix.resize(common_length(nearest));
  nearest.absorb(rule);
  return true;
}

}  // namespace leasehold::lease
