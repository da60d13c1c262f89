#include "lease/statistics.h"

#include <algorithm>
#include <utility>

#include "model/group.h"

namespace leasehold::lease {
namespace {

constexpr std::size_t kMaxContendedKeys = 20;
constexpr std::size_t kMaxIncidents = 64;

template <class List, class Element, class Rank>
void merge_top(std::vector<Element>& top, const List& more, Rank rank, std::size_t limit) {
  top.insert(top.end(), more.begin(), more.end());
  std::ranges::stable_sort(top, std::greater{}, rank);
  if (top.size() > limit) top.resize(limit);
}

}  // namespace

Statistics::Group& Statistics::obtain(std::string_view key, const PrefixPolicy& rule) {
  const GroupName name{key, rule};
  Group* const own = find_or_join(name.text(), name.text() == rule.prefix);
  return own != nullptr ? *own : *find_or_join({}, true);
}

Statistics::Group* Statistics::find_or_join(std::string_view name, bool of_rule) {
  if (const auto found = groups_.find(name); found != groups_.end()) return &found->second;
  auto fills = applicant_.apply(name, of_rule);
  if (!fills) return nullptr;
  return &(groups_[std::string{name}] = {{std::string{name}}, std::move(fills)});
}

// Misra and Gries' summary: heavy keys stay, and no count is ever overstated.
void Statistics::note_collisions(std::string_view key, std::uint64_t times) {
  if (const auto known = std::ranges::find(contended_, key, &ContendedKey::key);
      known != contended_.end()) {
    known->collisions += times;
  } else if (contended_.size() < kMaxContendedKeys) {
    contended_.push_back({std::string{key}, times});
  } else {
    for (ContendedKey& other : contended_) other.collisions -= std::min(other.collisions, times);
    std::erase_if(contended_, [](const ContendedKey& other) { return other.collisions == 0; });
  }
}

void Statistics::note_incident(const Incident& incident) {
  incidents_.push_front(incident);
  if (incidents_.size() > kMaxIncidents) incidents_.pop_back();
}

void Statistics::note_wait(Duration waited) {
  const auto& bounds = WaitHistogram::kUpperBoundsMs;
  ++waits_.buckets[std::ranges::lower_bound(bounds, waited.count()) - bounds.begin()];
  waits_.total += waited;
}

void Statistics::add_to(Counters& counters, WaitHistogram& waits) const {
  std::ranges::transform(counters.values, counters_.values, counters.values.begin(), std::plus{});
  std::ranges::transform(waits.buckets, waits_.buckets, waits.buckets.begin(), std::plus{});
  waits.total += waits_.total;
}

void Statistics::add_to(Findings& findings, const Policies& policies) const {
  for (const auto& [name, group] : groups_) {
    auto total = std::ranges::lower_bound(findings.prefixes, name, {}, &PrefixReport::prefix);
    if (total == findings.prefixes.end() || total->prefix != name) {
      total = findings.prefixes.insert(total, PrefixReport{name, policies.of(name).guard});
    }
    for (const auto count : kPrefixCounts) (*total).*count += group.report.*count;
  }
  merge_top(findings.contended, contended_, &ContendedKey::collisions, kMaxContendedKeys);
  merge_top(findings.incidents, incidents_, &Incident::set_unix, kMaxIncidents);
}

}  // namespace leasehold::lease
