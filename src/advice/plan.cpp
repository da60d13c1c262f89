#include "advice/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <tuple>

#include "advice/wording.h"
#include "model/policy_setting.h"

namespace leasehold::advice {
namespace {

using Rules = std::map<std::string, PrefixPolicy>;  // Sorted as a policy file is read.

void set_rule(Rules& rules, const std::string& name, const Policy& policy) {
  const bool is_pattern = name.find('*') != std::string::npos;
  rules.try_emplace(name, PrefixPolicy{name, {}, is_pattern}).first->second.policy = policy;
}

Policies policies_of(const Rules& rules) {
  std::vector<PrefixPolicy> list;
  for (const auto& [name, rule] : rules) list.push_back(rule);
  return Policies{{}, std::move(list)};
}

bool fits_in_file(const Policies& policies) {
  const auto patterns = static_cast<std::size_t>(
      std::ranges::count(policies.rules(), true, &PrefixPolicy::is_pattern));
  return patterns <= kMostPatternRules &&
         policies.rules().size() - patterns - 1 <= kMostPrefixRules;
}

std::optional<Plan> try_plan(std::span<const KeySet* const> changed, Plan plan,
                             const std::vector<KeySet>& sets) {
  const Policies in_force = plan.policies;
  Rules rules;
  for (const PrefixPolicy& rule : in_force.rules()) rules[rule.prefix] = rule;
  for (const KeySet* set : changed) set_rule(rules, set->name, plan.proposals.at(set->name).policy);
  const Policies with_changes = policies_of(rules);

  for (const KeySet& set : sets) {
    Proposal& proposal = plan.proposals.at(set.name);
    const Policy& policy = in_force.of(set.name);
    if (std::ranges::count(changed, &set) > 0) continue;
    if (proposal.policy != policy) proposal = {policy};
    const PrefixPolicy& enclosing = with_changes.match(set.name);
    if (enclosing.policy == policy) continue;
    if (!is_readable(set.name)) return std::nullopt;
    set_rule(rules, set.name, policy);
    proposal.reasons["guard"] = fmt::format("Keeps them out of {}.", keys_called(enclosing.prefix));
  }
  plan.policies = policies_of(rules);
  return fits_in_file(plan.policies) ? std::optional{std::move(plan)} : std::nullopt;
}

}  // namespace

bool Plan::is_needed() const {
  return std::ranges::any_of(proposals, [](const auto& entry) { return entry.second.is_needed; });
}

Plan plan(const std::vector<KeySet>& sets, const Policies& in_force) {
  Plan unchanged{in_force};
  std::vector<const KeySet*> changed;
  for (const KeySet& set : sets) {
    const Proposal& proposal = unchanged.proposals[set.name] = propose(set, in_force);
    if (proposal.policy != in_force.of(set.name)) changed.push_back(&set);
  }
  if (!unchanged.is_needed()) changed.clear();
  std::ranges::stable_sort(changed, std::greater{}, [&](const KeySet* set) {
    return std::tuple{unchanged.proposals.at(set->name).is_needed,
                      set->traffic.overtaken + set->traffic.raced, set->traffic.herd_queries};
  });
  for (; !changed.empty(); changed.resize(changed.size() * 3 / 4)) {
    if (auto fitting = try_plan(changed, unchanged, sets)) return std::move(*fitting);
  }
  return try_plan({}, unchanged, sets).value_or(unchanged);
}

}  // namespace leasehold::advice
