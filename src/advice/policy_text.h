#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "advice/plan.h"

// A Plan as an operator gives it to a server.
namespace leasehold::advice {

// A whole policy file, with a reason beside each line.
[[nodiscard]] std::string policy_file(const Plan& plan);
// The table of one of its rules alone. Empty if there is no such rule.
[[nodiscard]] std::string rule_table(const Plan& plan, std::string_view name);
// Flags that do the same for the keys seen so far. Empty unless all are copies that need the same.
[[nodiscard]] std::string policy_flags(const Plan& plan, const std::vector<KeySet>& sets);

}  // namespace leasehold::advice
