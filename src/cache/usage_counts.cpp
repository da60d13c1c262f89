#include "cache/usage_counts.h"

#include "model/group.h"

namespace leasehold::cache {

void UsageCounts::add_to(UsageByGroup& totals) const {
  for (const auto& [name, group] : groups_) {
    GroupUsage& total = totals[name];
    total.hits += group.hits;
    total.misses += group.misses;
    total.evictions += group.evictions;
  }
}

void UsageCounts::reset() {
  samplers_ = {};
  groups_.clear();
}

[[gnu::noinline]] void UsageCounts::add(std::string_view key, std::uint64_t GroupUsage::* count,
                                        std::uint32_t weight) {
  const PrefixPolicy& rule = policies_->match(key);
  const GroupName name{key, rule};
  GroupUsage* const own = find_or_join(name.text(), name.text() == rule.prefix);
  (own != nullptr ? own : find_or_join("", true))->*count += weight;
}

GroupUsage* UsageCounts::find_or_join(std::string_view name, bool of_rule) {
  if (const auto found = groups_.find(name); found != groups_.end()) return &found->second;
  return applicant_.apply(name, of_rule) ? &groups_[std::string{name}] : nullptr;
}

}  // namespace leasehold::cache
