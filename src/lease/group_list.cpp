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
  const std::lock_guard lock{mutex_};
  // Of equally quiet groups, those with stale sets go last.
  std::vector<std::tuple<std::uint64_t, std::uint64_t, std::string_view>> ranking;
  for (const PrefixReport& report : reports) {
    const auto group = groups_.find(report.prefix);
    if (group == groups_.end() || policies.match(report.prefix).prefix == report.prefix) continue;
    std::uint64_t events = 0;
    for (const auto count : kPrefixCounts) events += report.*count;
    const std::uint64_t earlier = std::exchange(group->second.earlier_events, events);
    ranking.emplace_back(events - std::min(earlier, events), report.stale_sets, report.prefix);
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
