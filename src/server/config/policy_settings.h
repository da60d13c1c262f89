#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/policy_setting.h"

namespace leasehold::server {

// Settings that were given, with values that PolicySetting::set has accepted.
using PolicyChanges = std::vector<std::pair<const PolicySetting*, std::string>>;

// Checks the value, then appends it.
void add_change(PolicyChanges& changes, const PolicySetting& setting, std::string_view text);
[[nodiscard]] Policy changed(Policy policy, const PolicyChanges& changes);

}  // namespace leasehold::server
