#include "lease/widened_fences.h"

#include <algorithm>

#include "model/group.h"

namespace leasehold::lease {
namespace {

constexpr std::size_t kMostNamedGroups = 32;  // Beyond those of the policy's rules.

std::string shape_of(std::string_view text) { return std::string{GroupName{text, {}}.text()}; }

}  // namespace

bool WidenedFences::Group::covers(Key key) const {
  if (key.database != database || !key.text.starts_with(common_prefix)) return false;
  if (!policies) return true;
  const PrefixPolicy& rule = policies->match(key.text);
  if (rule.prefix != name.rule) return false;
  const GroupName own{key.text, rule};
  if (members) return members->may_cover(key.text, own.text());
  return !name.rule.empty() || own.text() == name.shape;
}

WidenedFences::Group& WidenedFences::obtain(Key key, const Name& own_name, const Fence& fence,
                                            SharedPolicies policies) {
  Name name = own_name;
  const auto find = [&] {
    return std::ranges::find_if(groups_, [&](const Group& group) {
      return group.database == key.database && group.policies == policies && group.name == name;
    });
  };
  auto group = find();
  if (group == groups_.end() && groups_.size() >= kMostNamedGroups) {
    if (name.kind == Kind::prefixes || name.rule.empty()) name = {Kind::mixed, own_name.rule};
    // Only reloading the policy over and over leads here.
    if (groups_.size() >= 2 * (kMostNamedGroups + policies->rules().size())) {
      name = {Kind::mixed};
      policies.reset();
    }
    group = find();
  }
  if (group == groups_.end()) {
    groups_.push_back({std::move(policies), key.database, name, std::string{key.text}});
    group = std::prev(groups_.end());
    if (name.kind != Kind::keys) group->members = std::make_unique<GroupFilter>();
  }
  if (own_name.kind == Kind::prefixes) {
    group->members->add_prefix(key.text);
  } else if (group->members) {
    group->members->add_group(own_name.shape, key.text);
  }
  std::string& common = group->common_prefix;
  common.erase(std::ranges::mismatch(common, key.text).in1, common.end());
  group->ends_at = std::max(group->ends_at, fence.ends_at());
  return *group;
}

void WidenedFences::raise(Key key, const Fence& fence, const SharedPolicies& policies,
                          Instant now) {
  const PrefixPolicy& rule = policies->match(key.text);
  const std::string shape = rule.prefix.empty() ? shape_of(key.text) : "";
  Group& group = obtain(key, {Kind::keys, rule.prefix, shape}, fence, policies);
  group.buckets[key.hash % group.buckets.size()].join(fence, now);
}

void WidenedFences::raise_prefix(Key key, const Fence& fence, const SharedPolicies& policies,
                                 Instant now) {
  policies->for_each_rule_under(key.text, [&](const PrefixPolicy& rule) {
    const bool wholly =
        !rule.is_pattern && !rule.prefix.empty() && rule.prefix.starts_with(key.text);
    const Name name = wholly ? Name{Kind::keys, rule.prefix}
                             : Name{Kind::prefixes, rule.prefix, shape_of(key.text)};
    for (Fence& bucket : obtain(key, name, fence, policies).buckets) bucket.join(fence, now);
  });
}

Fence WidenedFences::around(Key key, Instant now) const {
  Fence fence;
  for (const Group& group : groups_) {
    if (group.covers(key)) fence.join(group.buckets[key.hash % group.buckets.size()], now);
  }
  return fence;
}

void WidenedFences::expire(Instant now) {
  std::erase_if(groups_, [&](const Group& group) { return now >= group.ends_at; });
  if (groups_.empty()) groups_.shrink_to_fit();
}

}  // namespace leasehold::lease
