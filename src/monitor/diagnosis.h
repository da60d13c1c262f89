#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "monitor/shortages.h"
#include "monitor/snapshot.h"

namespace leasehold::monitor {

struct Assessment {
  enum class Kind : std::uint8_t {
    stale_set,
    herd,
    shortage,
    protecting,
    clean,
    unknown
  };  // Worst first.

  Kind kind = Kind::clean;
  std::uint64_t weight = 0;  // Orders assessments of one kind.
  std::string title;
  std::string evidence;
  std::string advice;
  std::string setting;  // What to paste into the policy file or the command line.
};

// What has happened on one prefix since its guard mode last changed.
struct PrefixHistory {
  PrefixReport latest;  // As the cache counts.
  PrefixReport since;   // Only what came under the present mode.
  std::uint64_t worst_burst = 0;
  Instant last_herd;
  Instant last_stale_set;
  unsigned snapshots_refusing = 0;  // In a row, in which `pooled-strict` refused many of the fills.
  Instant refusing_until;
};

// Says in words which trouble a cache has, where, and what to turn on. Feed it once a second.
class Diagnosis {
 public:
  // A herd is this many misses between two snapshots on keys that were already being loaded.
  static constexpr std::uint64_t kHerdSize = 8;

  void add(const Snapshot& snapshot);
  // Worst first, and never empty.
  [[nodiscard]] std::vector<Assessment> assessments() const;

 private:
  std::map<std::string, PrefixHistory> histories_;
  Shortages shortages_;
  Instant now_;
  std::uint64_t leases_granted_ = 0;
  GuardMode default_guard_ = GuardMode::observe;
};

}  // namespace leasehold::monitor
