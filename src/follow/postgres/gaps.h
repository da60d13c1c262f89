#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "follow/feed.h"
#include "follow/postgres/position.h"

namespace leasehold::follow::postgres {

// The gaps that are found and not yet closed. Performs no I/O.
//
// A transaction that was open when a gap was found may never be streamed. So its prefixes are
// invalidated at once, and again when all of those have ended.
class Gaps {
 public:
  // `horizon` is above every transaction that has written so far.
  void open(const Debts& debts, std::uint64_t horizon);

  [[nodiscard]] bool needs_snapshot() const;

  // What must be invalidated now, by an event at `position`.
  [[nodiscard]] Debts take_due(const Snapshot& snapshot, Position position);

  void close_delivered(const DeliveryState& delivery);

  [[nodiscard]] Debts debts() const;
  [[nodiscard]] bool empty() const { return by_rule_.empty(); }

 private:
  struct Open {
    std::set<std::size_t> servers;
    std::uint64_t horizon = 0;
    bool is_announced = false;
    std::optional<Position> last_event;
  };
  std::map<std::size_t, Open> by_rule_;
};

}  // namespace leasehold::follow::postgres
