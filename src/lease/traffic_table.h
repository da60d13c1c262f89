#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "model/clock.h"
#include "model/key_kind.h"
#include "model/policy.h"
#include "model/traffic.h"

namespace leasehold::lease {

// One shard's Traffic for each kind of key. A kind that finds no room counts with its stem, and a
// stem with the empty one. Not thread-safe.
class TrafficTable {
 public:
  class Row {
   public:
    // Its `episodes` are left to note().
    Traffic traffic;

    void note(Trouble trouble, std::uint64_t count, const Policy& policy, Instant now);
    // By `pooled-strict`. One write can cost a burst of them, so they are trouble only if they go
    // on.
    void note_refusal(const Policy& policy, Instant now);
    [[nodiscard]] Traffic report(const Policy& policy, Instant now) const;

   private:
    struct Run {
      std::uint64_t count = 0;
      Instant last;
      std::uint64_t settings = 0;
    };

    std::array<Run, kTroubleNames.size()> runs_;
    Run refusals_;
    Instant refusals_began_;
    std::uint64_t fills_before_refusals_ = 0;
  };

  // A trouble, or a sign of a counter, lock or session, has room kept for it, and is kept longer.
  enum class Event : std::uint8_t { ordinary, telling };

  [[nodiscard]] Row& row(const KeyKind& kind, Event event, Instant now);
  void add_to(TrafficReport& report, const Policies& policies, Instant now) const;

 private:
  struct Stem {
    Row own;
    std::map<std::string, Row, std::less<>> endings;
    Instant kept_until;
  };

  [[nodiscard]] Stem& obtain(std::string_view name, Event event, Instant now);
  void drop_an_idle_stem(Instant now);

  std::map<std::string, Stem, std::less<>> stems_;
  std::size_t endings_ = 0;
  std::string last_examined_;
};

}  // namespace leasehold::lease
