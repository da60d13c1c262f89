#pragma once

#include <cstdint>
#include <optional>

#include "model/clock.h"

namespace leasehold::store {

enum class State : std::uint8_t {
  current,
  marked,       // Outdated, but kept until it expires, as a current item is.
  placeholder,  // Empty, standing in for a value that is being loaded. Kept likewise.
  stale,        // A stale copy: evicted first, and reclaimed `stale_for` after `stale_since`.
};

// How a value was last written, where that shows it to be no copy of a database row.
enum class Origin : std::uint8_t {
  plain,
  counter,  // By arithmetic.
  claim,    // By an `add` that followed no miss, as a lock is.
};

// Times are exact to the millisecond within 4,000 years of the start, and kNever is kept too.
struct Attributes {
  State state = State::current;
  std::uint32_t flags = 0;
  Instant expires_at = kNever;  // Not kept for a stale copy.
  std::uint64_t sequence = 0;   // Write order in the shard, below 2^49. Not kept for a stale copy.
  std::optional<std::uint64_t> chosen_cas;  // By a client. Not kept for a stale copy.
  Instant stale_since;                      // Kept unless current.
  Instant expiry_limit = kNever;  // No change of TTL may pass it. Kept only while current.
  bool expired = false;  // Of a stale copy alone: its TTL ended it, and no read has met it since.
  Origin origin = Origin::plain;  // Not kept for a stale copy.

  bool operator==(const Attributes&) const = default;
};

}  // namespace leasehold::store
