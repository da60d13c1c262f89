#include "follow/postgres/gaps.h"

#include <algorithm>
#include <utility>

namespace leasehold::follow::postgres {

void Gaps::open(const Debts& debts, std::uint64_t horizon) {
  for (const auto& [server, rule] : debts) {
    Open& gap = by_rule_[rule];
    gap = {std::move(gap.servers), horizon};
    gap.servers.insert(server);
  }
}

bool Gaps::needs_snapshot() const {
  return std::ranges::any_of(by_rule_, [](const auto& each) { return !each.second.last_event; });
}

Debts Gaps::take_due(const Snapshot& snapshot, Position position) {
  Debts due;
  for (auto& [rule, gap] : by_rule_) {
    const bool all_ended = snapshot.sees_all_before(gap.horizon);
    if (gap.last_event || (gap.is_announced && !all_ended)) continue;
    gap.is_announced = true;
    if (all_ended) gap.last_event = position;
    for (const std::size_t server : gap.servers) due.insert({server, rule});
  }
  return due;
}

void Gaps::close_delivered(const DeliveryState& delivery) {
  std::erase_if(by_rule_, [&](const auto& each) {
    return each.second.last_event && delivery.covers(*each.second.last_event);
  });
}

Debts Gaps::debts() const {
  Debts debts;
  for (const auto& [rule, gap] : by_rule_) {
    for (const std::size_t server : gap.servers) debts.insert({server, rule});
  }
  return debts;
}

}  // namespace leasehold::follow::postgres
