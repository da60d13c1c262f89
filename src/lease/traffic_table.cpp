#include "lease/traffic_table.h"

#include <algorithm>

namespace leasehold::lease {
namespace {

// For ordinary events, and for telling ones.
struct TableRoom {
  std::size_t stems;
  std::size_t endings;
  std::size_t endings_of_stem;
  Duration kept_for;
};
constexpr std::array<TableRoom, 2> kTableRooms{
    {{96, 64, 6, std::chrono::minutes{1}}, {160, 128, 12, std::chrono::hours{1}}}};

const TableRoom& room_for(TrafficTable::Event event) {
  return kTableRooms[static_cast<std::size_t>(event)];
}

// A hash of those that a trouble depends on.
std::uint64_t guard_settings(const Policy& policy) {
  auto hash = static_cast<std::uint64_t>(policy.guard);
  for (const Duration time : {policy.guard_wait, policy.guard_hold}) {
    hash = hash * 1'000'000'007 + static_cast<std::uint64_t>(time.count());
  }
  return hash;
}

}  // namespace

void TrafficTable::Row::note(Trouble trouble, std::uint64_t count, const Policy& policy,
                             Instant now) {
  Run& run = runs_[static_cast<std::size_t>(trouble)];
  const std::uint64_t settings = guard_settings(policy);
  const bool goes_on = settings == run.settings && now < run.last + Episode::kOverAfter;
  run = {(goes_on ? run.count : 0) + count, now, settings};
}

void TrafficTable::Row::note_refusal(const Policy& policy, Instant now) {
  constexpr Duration kLongestGap = std::chrono::seconds{1};
  constexpr Duration kPeriod = std::chrono::seconds{3};
  constexpr std::uint64_t kFewest = 15;
  constexpr std::uint64_t kFillsForEach = 4;
  if (now >= refusals_.last + kLongestGap) refusals_.count = 0;
  if (refusals_.count++ == 0) {
    refusals_began_ = now;
    fills_before_refusals_ = traffic.fills;
  }
  refusals_.last = now;
  if (now < refusals_began_ + kPeriod) return;
  if (refusals_.count >= kFewest &&
      refusals_.count * kFillsForEach >= traffic.fills - fills_before_refusals_) {
    note(Trouble::refusals, refusals_.count, policy, now);
  }
  refusals_.count = 0;
}

Traffic TrafficTable::Row::report(const Policy& policy, Instant now) const {
  Traffic report = traffic;
  std::ranges::transform(runs_, report.episodes.begin(), [&](const Run& run) {
    if (run.count == 0 || now >= run.last + Episode::kForgottenAfter) return Episode{};
    return Episode{run.count, now - run.last, run.settings != guard_settings(policy)};
  });
  return report;
}

// It examines one, so that a flood of new names costs little.
void TrafficTable::drop_an_idle_stem(Instant now) {
  auto next = stems_.upper_bound(last_examined_);
  if (next == stems_.end()) next = stems_.begin();
  last_examined_ = next->first;
  if (now < next->second.kept_until) return;
  endings_ -= next->second.endings.size();
  stems_.erase(next);
}

TrafficTable::Stem& TrafficTable::obtain(std::string_view name, Event event, Instant now) {
  if (const auto known = stems_.find(name); known != stems_.end()) return known->second;
  if (stems_.size() >= room_for(Event::ordinary).stems) drop_an_idle_stem(now);
  return stems_[std::string{stems_.size() < room_for(event).stems ? name : ""}];
}

TrafficTable::Row& TrafficTable::row(const KeyKind& kind, Event event, Instant now) {
  const TableRoom& room = room_for(event);
  Stem& stem = obtain(kind.stem(), event, now);
  stem.kept_until = std::max(stem.kept_until, now + room.kept_for);
  if (kind.ending().empty()) return stem.own;
  const auto first = stems_.begin();
  if (first->first.empty() && &first->second == &stem && !kind.stem().empty()) return stem.own;
  if (const auto known = stem.endings.find(kind.ending()); known != stem.endings.end()) {
    return known->second;
  }
  if (endings_ >= room.endings || stem.endings.size() >= room.endings_of_stem) return stem.own;
  ++endings_;
  return stem.endings[std::string{kind.ending()}];
}

void TrafficTable::add_to(TrafficReport& report, const Policies& policies, Instant now) const {
  for (const auto& [name, stem] : stems_) {
    if (stem.own.traffic.key_bits != 0) {
      report.kinds[{name, ""}] += stem.own.report(policies.of(name), now);
    }
    for (const auto& [ending, row] : stem.endings) {
      report.kinds[{name, ending}] += row.report(policies.of(name + ending), now);
    }
  }
}

}  // namespace leasehold::lease
