#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "lease/group_applicant.h"
#include "model/clock.h"
#include "model/policy.h"
#include "model/sampler.h"
#include "model/usage.h"
#include "store/forecast.h"

namespace leasehold::cache {

using UsageByGroup = std::map<std::string, GroupUsage, std::less<>>;  // Their `prefix` is not set.

// One shard's hits, misses and evictions by group: exact while they are few, and otherwise sampled.
class UsageCounts {
 public:
  using PoliciesInForce = std::shared_ptr<const Policies>;

  // The list and the pointer must outlive it.
  UsageCounts(lease::GroupList& list, const PoliciesInForce& policies)
      : policies_(policies), applicant_(list) {}

  void count_hit(const Key& key, Instant now) {
    ++reads_.hits;
    if (const auto weight = samplers_.hits.weigh(now)) add(key.text, &GroupUsage::hits, weight);
  }
  void count_miss(const Key& key, Instant now) {
    ++reads_.misses;
    if (const auto weight = samplers_.misses.weigh(now)) add(key.text, &GroupUsage::misses, weight);
  }
  void count_eviction(std::string_view key, Instant now) {
    if (const auto weight = samplers_.evictions.weigh(now)) {
      add(key, &GroupUsage::evictions, weight);
    }
  }

  // Exact, and not affected by reset().
  [[nodiscard]] store::ReadTotals reads() const { return reads_; }
  void add_to(UsageByGroup& totals) const;
  // For a group that the list has dropped.
  void forget_group(const std::string& name) { groups_.erase(name); }
  void reset();

 private:
  struct Samplers {
    Sampler hits;
    Sampler misses;
    Sampler evictions;
  };

  void add(std::string_view key, std::uint64_t GroupUsage::* count, std::uint32_t weight);
  [[nodiscard]] GroupUsage* find_or_join(std::string_view name, bool of_rule);

  store::ReadTotals reads_;
  Samplers samplers_;
  const PoliciesInForce& policies_;
  UsageByGroup groups_;
  lease::GroupApplicant applicant_;
};

}  // namespace leasehold::cache
