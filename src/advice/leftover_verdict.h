#pragma once

#include <string>
#include <vector>

#include "advice/key_sets.h"
#include "advice/verdict.h"

namespace leasehold::advice {

// On the values that stale sets left among these keys. Its command removes nothing but copies.
[[nodiscard]] Verdict leftover_verdict(const KeySet& set, const std::vector<KeySet>& all_sets,
                                       const std::vector<std::string>& servers);

}  // namespace leasehold::advice
