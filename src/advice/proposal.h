#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "advice/key_sets.h"
#include "model/policy.h"

namespace leasehold::advice {

// Fewer repeated queries are not worth a change.
inline constexpr std::uint64_t kFewestHerdQueries = 7;

// The policy that one KeySet should have.
struct Proposal {
  Policy policy;
  std::map<std::string_view, std::string> reasons;  // By the name of each setting that changes.
  // Sentences on what would help, but only if something holds that the server cannot see.
  std::vector<std::string> options;
  std::string cost;        // In a sentence: what the new mode would have done to the writes so far.
  bool is_needed = false;  // Otherwise any change only puts on record what the keys are.
};

[[nodiscard]] Proposal propose(const KeySet& set, const Policies& in_force);

// A stale set, a race that may have been one, or a herd.
[[nodiscard]] bool has_had_a_bug(const Traffic& traffic);

}  // namespace leasehold::advice
