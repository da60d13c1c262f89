#include "model/policy.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <utility>

#include "base/parse.h"

namespace leasehold {
namespace {

constexpr std::array<std::string_view, 4> kGuardModeNames{"off", "observe", "exclusive", "pooled"};

}  // namespace

std::string_view to_string(GuardMode mode) {
  return kGuardModeNames.at(static_cast<std::size_t>(mode));
}

std::optional<GuardMode> parse_guard_mode(std::string_view text) {
  for (std::size_t index = 0; index < kGuardModeNames.size(); ++index) {
    if (equal_ignoring_case(text, kGuardModeNames.at(index))) return static_cast<GuardMode>(index);
  }
  return std::nullopt;
}

Policies::Policies(const Policy& defaults, std::vector<PrefixPolicy> prefixes)
    : rules_(std::move(prefixes)) {
  std::ranges::stable_sort(rules_, std::greater{},
                           [](const PrefixPolicy& rule) { return rule.prefix.size(); });
  if (rules_.empty() || !rules_.back().prefix.empty()) rules_.push_back({"", defaults});
  for (const PrefixPolicy& rule : rules_) {
    shortest_stale_for_ = std::min(shortest_stale_for_, rule.policy.stale_for);
  }
  std::vector<std::size_t> sorted(rules_.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::stable_sort(sorted, {},
                           [&](std::size_t rule) { return std::string_view{rules_[rule].prefix}; });
  nodes_.emplace_back();
  build(0, sorted, sorted.front());
}

void Policies::build(std::size_t node, std::span<const std::size_t> sorted_rules,
                     std::size_t outer_rule) {
  const std::string& first = rules_[sorted_rules.front()].prefix;
  const auto depth = static_cast<std::size_t>(
      std::ranges::mismatch(first, rules_[sorted_rules.back()].prefix).in1 - first.begin());
  Node built{.depth = depth,
             .sample = sorted_rules.front(),
             .rule = first.size() == depth ? sorted_rules.front() : outer_rule,
             .first_child = nodes_.size()};
  std::vector<std::vector<std::size_t>> branches;
  for (const std::size_t rule : sorted_rules) {
    const std::string& prefix = rules_[rule].prefix;
    if (prefix.size() == depth) continue;
    if (!built.next_bytes.ends_with(prefix[depth])) {
      built.next_bytes += prefix[depth];
      branches.emplace_back();
    }
    branches.back().push_back(rule);
  }
  nodes_.resize(nodes_.size() + branches.size());
  for (std::size_t branch = 0; branch < branches.size(); ++branch) {
    build(built.first_child + branch, branches[branch], built.rule);
  }
  nodes_[node] = std::move(built);
}

const PrefixPolicy& Policies::search(std::string_view key) const {
  const Node* node = &nodes_.front();
  while (key.size() > node->depth) {
    const std::size_t branch = node->next_bytes.find(key[node->depth]);
    if (branch == std::string::npos) break;
    const Node& child = nodes_[node->first_child + branch];
    const std::string_view common{rules_[child.sample].prefix.data(), child.depth};
    if (child.depth > node->depth + 1 && !key.starts_with(common)) break;
    node = &child;
  }
  return rules_[node->rule];
}

}  // namespace leasehold
