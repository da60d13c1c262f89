#include "lease/group_list.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace leasehold::lease {

std::shared_ptr<FillHistory> GroupList::join(std::string_view name, Claim claim) {
  const auto has_room = [&] {
    return claim == Claim::rule || shapes_ < (claim == Claim::busy ? kMostListed : kFirstCome);
  };
  if (!has_room() && !hint_for(name)) return nullptr;
  const std::lock_guard lock{mutex_};
  auto found = groups_.find(name);
  if (found == groups_.end()) {
    if (!has_room()) return nullptr;
    found = groups_.try_emplace(std::string{name}).first;
    if (claim != Claim::rule) ++shapes_;
    hint_for(name) = true;
  }
  return found->second.fills;
}

std::vector<std::string> GroupList::drop_quietest(std::span<const PrefixReport> reports,
                                                  const Policies& policies) {
  std::vector<Activity> activities;
  for (const PrefixReport& report : reports) {
    Activity& activity = activities.emplace_back(Activity{report.prefix});
    for (const auto count : kPrefixCounts) activity.events += report.*count;
    activity.merit = report.stale_sets;
  }
  return drop_quietest(activities, policies);
}

std::vector<std::string> GroupList::drop_quietest(std::span<const Activity> activities,
                                                  const Policies& policies) {
  const std::lock_guard lock{mutex_};
  std::map<std::string_view, Activity> reported;
  for (const Activity& activity : activities) reported[activity.name] = activity;
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string_view>> ranking;
  for (auto& [name, group] : groups_) {
    if (policies.match(name).prefix == name) continue;
    const Activity& activity = reported[name];
    const std::uint64_t earlier = std::exchange(group.earlier_events, activity.events);
    const std::uint64_t recent = activity.events - std::min(earlier, activity.events);
    ranking.emplace_back(recent + activity.standing, activity.merit, name);
  }
  std::ranges::sort(ranking, std::greater{});

  std::vector<std::string> dropped;
  for (; ranking.size() > kMostKept; ranking.pop_back()) {
    groups_.erase(dropped.emplace_back(std::get<std::string_view>(ranking.back())));
  }
  shapes_ = ranking.size();
  for (const std::string& name : dropped) hint_for(name) = false;
  for (const auto& [name, group] : groups_) hint_for(name) = true;
  return dropped;
}

void GroupList::clear() {
  const std::lock_guard lock{mutex_};
  groups_.clear();
  shapes_ = 0;
  for (std::atomic<bool>& hint : hints_) hint = false;
}

}  // namespace leasehold::lease
