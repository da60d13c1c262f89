#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "follow/postgres/position.h"

namespace leasehold::follow::postgres {

// What one follower leaves for the next, in the publication's comment:
//
//   Kept by leasehold follow. In step: 8127364 9981273 timeline=1 until=0/1A2B3C8
//
// Format 1 has only the receipts.
struct Record {
  std::set<std::string> receipts;
  std::optional<std::uint64_t> timeline;
  std::optional<Lsn> until;  // No follower has acknowledged beyond this.

  // Any other comment is an empty record.
  [[nodiscard]] static Record parse(std::string_view comment);

  // Only letters, digits, spaces and `.:=/`.
  [[nodiscard]] std::string text() const;

  // If so, something else has moved the slot, and the receipts are void.
  [[nodiscard]] bool is_exceeded_by(Lsn acknowledged) const {
    return until && acknowledged > *until;
  }

  bool operator==(const Record&) const = default;
};

}  // namespace leasehold::follow::postgres
