#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/policy.h"
#include "model/traffic.h"

namespace leasehold::advice {

// Something amiss with a server as a whole, in its own words.
struct Notice {
  std::string title;
  std::string evidence;
  std::string advice;
};

// What leases and the guard have done for a group.
struct Protection {
  std::uint64_t queries_spared = 0;
  std::uint64_t fills_refused = 0;

  Protection& operator+=(const Protection& other) {
    queries_spared += other.queries_spared;
    fills_refused += other.fills_refused;
    return *this;
  }
};

// All that advice goes by, of one server or of several.
struct Evidence {
  std::vector<std::string> servers;
  Policies policies;
  bool has_policy_file = false;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t refused_scripts = 0;  // Redis's EVAL.
  TrafficReport traffic;
  std::map<std::string, Protection> groups;
  std::vector<Notice> notices;
};

// The first server's policy stands for all. There must be one.
[[nodiscard]] Evidence merged(const std::vector<Evidence>& servers);

inline constexpr int kFewestKeysToName = 8;

// For -X. A name that few keys share may be a person's, so its counts go to a wider one. Returns
// the stems that stay.
std::set<std::string> hide_keys(Evidence& evidence);

// As `stats evidence` carries it, but for `servers`.
using StatLines = std::vector<std::pair<std::string, std::string>>;
[[nodiscard]] StatLines to_stats(const Evidence& evidence);
// Passes over names that it does not know. Throws std::invalid_argument for a malformed value.
[[nodiscard]] Evidence from_stats(const StatLines& stats);

}  // namespace leasehold::advice
