#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>

#include "lease/waiter.h"
#include "model/clock.h"
#include "model/value.h"

// What the cache can answer. Each request lists which of these it may get.
namespace leasehold::cache {

// The right to fill a key: a token, and the least version that its fill must carry.
using Lease = lease::Grant;

// What a reader is told of an item. Its value lasts until the next call with the same Context.
struct Entry {
  Value value;
  std::uint32_t flags = 0;
  std::uint64_t cas = 0;  // 0 for a stale copy, or a value that was handed over but not stored.
  Instant expires_at = kNever;
  Instant earlier_expiry = kNever;  // Before this read changed it, if it did.
  // With ReadOptions::with_usage, and as they were before this read.
  bool fetched = false;
  std::uint32_t idle_seconds = 0;
};

// To reads.

struct Hit {
  Entry entry;
};
struct Miss {};
struct Description {
  std::size_t value_bytes = 0;
  std::size_t total_bytes = 0;
  std::uint32_t flags = 0;
  Instant expires_at = kNever;
  Instant expiry_limit = kNever;  // Set by the guard. No change of TTL passes it.
};
// The caller loads the value, and fills.
struct Granted {
  Lease lease;
};
// Somebody else is loading it.
struct Wait {};
// An outdated value, for a caller who accepts one. Without a lease, somebody else is loading.
struct Stale {
  Entry entry;
  std::optional<Lease> lease;
};
// A current value, which the caller is to load again.
struct Refresh {
  Entry entry;
  Lease lease;
};
// A current value, which somebody else is loading again.
struct Refreshing {
  Entry entry;
};
// An empty item in place of a value. Without a lease, somebody else is loading.
struct Placeholder {
  Entry entry;
  std::optional<Lease> lease;
  bool created = false;  // By this read.
};

// To writes.

struct Stored {
  std::uint64_t cas = 0;
  std::size_t value_bytes = 0;
  Instant expires_at = kNever;  // The guard may have made it earlier than was asked.
};
struct Adjusted {
  Stored stored;
  std::optional<Instant> earlier_expiry;  // Nothing if the counter was created.
};
struct Touched {
  std::uint32_t flags = 0;
  std::uint64_t cas = 0;
  Instant expires_at = kNever;
};
struct Done {};
struct NotFound {};
// The write's condition did not hold, or the guard stopped it.
struct NotStored {};
// The item has changed since the CAS value or the token was given out.
struct Conflict {};
struct NotNumeric {};
struct TooLarge {};
struct NoMemory {};

// No answer yet. Execute the same request again, on a wake-up or at `retry_at`, and no other
// meanwhile.

// The read waits for somebody else's fill.
struct Parked {
  Instant retry_at;
};
// Nothing was done, for want of memory that will come free.
struct Deferred {
  Instant retry_at;
};

// As std::holds_alternative, but also for a kind that the answer cannot be.
template <class Kind, class... Kinds>
[[nodiscard]] constexpr bool holds(const std::variant<Kinds...>& answer) {
  if constexpr ((std::is_same_v<Kind, Kinds> || ...)) return std::holds_alternative<Kind>(answer);
  return false;
}

}  // namespace leasehold::cache
