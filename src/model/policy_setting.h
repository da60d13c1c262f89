#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "model/policy.h"

namespace leasehold {

// Of a policy file. Each key is tried against the patterns in turn, so they are fewer.
inline constexpr std::size_t kMostPrefixRules = 1000;
inline constexpr std::size_t kMostPatternRules = 100;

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

// Of at most a day. Throws std::invalid_argument, saying what it expected.
[[nodiscard]] Duration time_span(std::string_view text);

}  // namespace leasehold
