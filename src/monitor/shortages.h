#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "advice/evidence.h"
#include "model/clock.h"
#include "model/report.h"

namespace leasehold::monitor {

// One way in which the cache falls short for want of memory.
struct Shortage {
  Counter counter;
  std::string_view title;
  std::string_view counted;  // Follows a number.
  std::string_view effect;
};

// Follows the counters of shortages, for the log and the dashboard. Feed it about once a second.
class Shortages {
 public:
  static constexpr std::size_t kKinds = 8;

  // Returns lines for the log: one as an episode begins, and one every ten minutes that it lasts.
  std::vector<std::string> add(const Counters& counters, Instant now);
  [[nodiscard]] std::vector<advice::Notice> current() const;

 private:
  // A shortage is over when its counter has stood still for a minute.
  struct Episode {
    const Shortage* shortage = nullptr;
    std::uint64_t count = 0;
    Instant last_seen;
  };

  struct Tracker {
    std::uint64_t total = 0;
    std::optional<Episode> episode;
    Instant log_at;
  };

  std::array<Tracker, kKinds> trackers_;
};

}  // namespace leasehold::monitor
