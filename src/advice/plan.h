#pragma once

#include <map>
#include <string>
#include <vector>

#include "advice/key_sets.h"
#include "advice/proposal.h"
#include "model/policy.h"

namespace leasehold::advice {

// The policies in force, with the proposals for all the keys worked in.
struct Plan {
  Policies policies;
  std::map<std::string, Proposal> proposals;  // For every KeySet, by its name.

  [[nodiscard]] bool is_needed() const;
};

// Keys that a new rule encloses keep their policy, through rules of their own. If all that does not
// fit in a policy file, the least troubled keys are left for another time.
[[nodiscard]] Plan plan(const std::vector<KeySet>& sets, const Policies& in_force);

}  // namespace leasehold::advice
