#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "monitor/shortages.h"
#include "monitor/snapshot.h"

namespace leasehold::monitor {

struct Verdict {
  enum class Kind : std::uint8_t {
    stale_set,
    herd,
    shortage,
    protecting,
    clean,
    unknown
  };  // Worst first.

  Kind kind = Kind::clean;
  std::uint64_t weight = 0;  // Orders verdicts of one kind.
  std::string title;
  std::string evidence;
  std::string advice;
  std::string setting;  // What to paste into the policy file or the command line.
};

// What has happened on one prefix since its guard mode last changed.
struct PrefixCase {
  PrefixReport latest;  // As the cache counts.
  PrefixReport since;   // Only what came under the present mode.
  std::uint64_t worst_burst = 0;
  Instant last_herd;
  Instant last_stale_set;
};

// Says in words which trouble a cache has, where, and what to turn on. Feed it once a second.
class Diagnosis {
 public:
  // A herd is this many misses between two readings on keys that were already being loaded.
  static constexpr std::uint64_t kHerdSize = 8;

  void add(const Snapshot& reading);
  // Worst first, and never empty.
  [[nodiscard]] std::vector<Verdict> verdicts() const;

 private:
  std::map<std::string, PrefixCase> cases_;
  Shortages shortages_;
  Instant now_;
  std::uint64_t leases_granted_ = 0;
  GuardMode default_guard_ = GuardMode::observe;
};

}  // namespace leasehold::monitor
