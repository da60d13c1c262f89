#pragma once

#include <vector>

#include "advice/evidence.h"
#include "advice/key_sets.h"
#include "advice/plan.h"
#include "advice/verdict.h"

namespace leasehold::advice {

// What is amiss with these keys now, and what was lately. `all_sets` includes them.
[[nodiscard]] std::vector<Verdict> verdicts_on(const KeySet& set,
                                               const std::vector<KeySet>& all_sets,
                                               const Plan& plan, const Evidence& evidence);

}  // namespace leasehold::advice
