#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/policy.h"

namespace leasehold::advice {

// A prefix rule that misses its keys, because a framework puts something in front.
struct MissedPrefix {
  std::string rule;
  std::string group;
  std::string pattern;  // That would cover the group.
};

// Each rule at most once, and none that has keys of its own.
[[nodiscard]] std::vector<MissedPrefix> missed_prefixes(const Policies& policies,
                                                        const std::set<std::string>& groups);

}  // namespace leasehold::advice
