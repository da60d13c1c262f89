#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/policy.h"

namespace leasehold::server {

// One field of a Policy, as flags, the policy file and `stats` name it.
struct PolicySetting {
  const char* name;
  const char* help;
  Duration Policy::* duration = nullptr;  // Null for the guard's mode.
  bool may_be_zero = true;

  // Throws std::invalid_argument, saying what it expected.
  void set(Policy& policy, std::string_view text) const;
  [[nodiscard]] std::string get(const Policy& policy) const;
};

inline constexpr std::array<PolicySetting, 10> kPolicySettings{{
    {"guard", "for clients without leases: off, observe, exclusive,\npooled, pooled-strict"},
    {"guard-wait", "how long a plain read waits for another's load", &Policy::guard_wait},
    {"guard-ttl", "how long a suspect value lives in the pooled modes", &Policy::guard_ttl, false},
    {"guard-hold", "how long pooled-strict expects a load to take at most", &Policy::guard_hold},
    {"delete-again-after", "repeat each invalidation this much later", &Policy::delete_again_after},
    {"lease-lifetime", "how long one holder keeps others waiting", &Policy::lease_lifetime, false},
    {"lease-pace", "gap before a lost lease is granted again", &Policy::lease_pace},
    {"lease-min-interval", "least gap between two leases on a key", &Policy::lease_min_interval},
    {"stale-for", "how long a deleted value is kept as a stale copy", &Policy::stale_for},
    {"floor-for", "how long an invalidation's version is enforced", &Policy::floor_for},
}};

// Settings that were given, with values that PolicySetting::set has accepted.
using PolicyChanges = std::vector<std::pair<const PolicySetting*, std::string>>;

// Checks the value, then appends it.
void add_change(PolicyChanges& changes, const PolicySetting& setting, std::string_view text);
[[nodiscard]] Policy changed(Policy policy, const PolicyChanges& changes);

}  // namespace leasehold::server
