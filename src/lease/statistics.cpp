#include "lease/statistics.h"

#include <algorithm>

#include "model/group.h"

namespace leasehold::lease {
namespace {

constexpr std::size_t kMaxGroups = 64;
constexpr std::size_t kMaxContendedKeys = 20;
constexpr std::size_t kMaxIncidents = 64;

template <class List, class Element, class Rank>
void merge_top(std::vector<Element>& top, const List& more, Rank rank, std::size_t limit) {
  top.insert(top.end(), more.begin(), more.end());
  std::ranges::stable_sort(top, std::greater{}, rank);
  if (top.size() > limit) top.resize(limit);
}

}  // namespace

PrefixReport& Statistics::group(std::string_view key, const PrefixPolicy& rule) {
  const bool configured = !rule.prefix.empty();
  std::string_view prefix = group_of(key, rule);
  auto found = groups_.find(prefix);
  if (found == groups_.end()) {
    if (!configured && groups_.size() >= kMaxGroups) prefix = {};
    found = groups_.try_emplace(std::string{prefix}, PrefixReport{std::string{prefix}}).first;
  }
  return found->second;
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
  for (const auto& [own_prefix, report] : groups_) {
    const bool listed =
        findings.prefixes.size() < kMaxGroups || policies.match(own_prefix).prefix == own_prefix ||
        std::ranges::binary_search(findings.prefixes, own_prefix, {}, &PrefixReport::prefix);
    const std::string prefix = listed ? own_prefix : "";
    auto total = std::ranges::lower_bound(findings.prefixes, prefix, {}, &PrefixReport::prefix);
    if (total == findings.prefixes.end() || total->prefix != prefix) {
      total = findings.prefixes.insert(total, PrefixReport{prefix, policies.of(prefix).guard});
    }
    total->misses += report.misses;
    total->herd_misses += report.herd_misses;
    total->stale_sets += report.stale_sets;
    total->stale_sets_stopped += report.stale_sets_stopped;
    total->queries_spared += report.queries_spared;
    total->fills_refused += report.fills_refused;
  }
  merge_top(findings.contended, contended_, &ContendedKey::collisions, kMaxContendedKeys);
  merge_top(findings.incidents, incidents_, &Incident::set_unix, kMaxIncidents);
}

}  // namespace leasehold::lease
