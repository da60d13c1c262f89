#pragma once

#include <string>
#include <vector>

#include "advice/key_use.h"
#include "model/policy.h"
#include "model/traffic.h"

namespace leasehold::advice {

// Keys that are judged together, and that one rule could name.
struct KeySet {
  std::string name;
  // It is a namespace, such as Django's `:1:`, so a new rule would take in keys not yet seen.
  bool too_wide = false;
  Traffic traffic;
  KeyUse use;
  std::vector<Leftover> leftovers;
};

// Joins each kind to its stem, unless it deserves a rule of its own. Sorted by name.
[[nodiscard]] std::vector<KeySet> key_sets(const TrafficReport& report, const Policies& policies);

}  // namespace leasehold::advice
