#include "lease/widened_fences.h"

#include <algorithm>

#include "model/group.h"

namespace leasehold::lease {
namespace {

constexpr std::size_t kMostNamedGroups = 32;  // Beyond those of the policy's rules.

}  // namespace

bool WidenedFences::Group::covers(Key key) const {
  if (key.database != database || !key.text.starts_with(common_prefix)) return false;
  if (!policies) return true;
  const PrefixPolicy& rule = policies->match(key.text);
  const std::string_view own = group_of(key.text, rule);
  return name ? own == *name : rule.prefix.empty() && members->may_cover(key.text, own);
}

WidenedFences::Group& WidenedFences::obtain(Database database, std::string_view text,
                                            const std::optional<std::string>& own_name,
                                            const Fence& fence, SharedPolicies policies) {
  std::optional<std::string> name = own_name;
  const auto find = [&] {
    return std::ranges::find_if(groups_, [&](const Group& group) {
      return group.database == database && group.policies == policies && group.name == name;
    });
  };
  auto group = find();
  if (group == groups_.end() && groups_.size() >= kMostNamedGroups) {
    if (policies->match(text).prefix.empty()) name.reset();
    // Only reloading the policy over and over leads here.
    if (groups_.size() >= 2 * (kMostNamedGroups + policies->rules().size())) {
      name.reset();
      policies.reset();
    }
    group = find();
  }
  if (group == groups_.end()) {
    groups_.push_back({std::move(policies), database, std::move(name), std::string{text}});
    group = std::prev(groups_.end());
    if (!group->name) group->members = std::make_unique<GroupFilter>();
  }
  if (!own_name) {
    group->members->add_prefix(text);
  } else if (!group->name) {
    group->members->add_group(*own_name, text);
  }
  std::string& common = group->common_prefix;
  common.erase(std::ranges::mismatch(common, text).in1, common.end());
  group->ends_at = std::max(group->ends_at, fence.ends_at());
  return *group;
}

void WidenedFences::raise(Key key, const Fence& fence, const SharedPolicies& policies,
                          Instant now) {
  Group& group =
      obtain(key.database, key.text, std::string{group_of(key.text, policies->match(key.text))},
             fence, policies);
  group.buckets[key.hash % group.buckets.size()].join(fence, now);
}

void WidenedFences::raise_prefix(Key key, const Fence& fence, const SharedPolicies& policies,
                                 Instant now) {
  const std::string_view prefix = key.text;
  const auto cover = [&](std::string_view text, const std::optional<std::string>& name) {
    Group& group = obtain(key.database, text, name, fence, policies);
    for (Fence& bucket : group.buckets) bucket.join(fence, now);
  };
  const PrefixPolicy& own = policies->match(prefix);
  const std::string name{group_of(prefix, own)};
  // The prefix decides its keys' group only if a further colon would not change it.
  const bool decided = group_of(std::string{prefix} + "x:", own) == name;
  cover(prefix, decided ? std::optional{name} : std::nullopt);
  for (const PrefixPolicy& rule : policies->rules()) {
    if (rule.prefix.starts_with(prefix)) cover(rule.prefix, rule.prefix);
  }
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
