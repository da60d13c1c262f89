#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <variant>

#include "cache/answers.h"
#include "model/clock.h"
#include "model/value.h"

// What can be asked of the cache about one key, whichever protocol carried it. A request borrows
// its bytes. An expiry that has already passed invalidates the key.
namespace leasehold::cache {

// Which items a request takes for present. Two kinds are provisional, and only the users of
// PublicLeaseGet expect them: a placeholder, which is empty while its key is loaded, and a marked
// value, which has been invalidated but is still served.
enum class Visibility : std::uint8_t { current, provisional_too };

// What is stored beside a value.
struct Metadata {
  std::uint32_t flags = 0;
  Instant expires_at = kNever;
  std::optional<std::uint64_t> chosen_cas;  // Otherwise the cache numbers the item.
  Instant expiry_limit = kNever;            // Of a value that is moved: see Description.
};

struct ReadOptions {
  bool may_park = false;   // To end a wait at once, execute the request again without this.
  bool with_value = true;  // Otherwise only the value's size is of use.
  bool with_usage = false;
  bool counts_as_use = true;  // For eviction, and Entry's usage.
  std::optional<Instant> new_expiry;
};

// A current value is due for a refresh if it expires no later than a request's `refresh_by`.
inline constexpr Instant kNoRefresh = Instant::min();
inline constexpr Instant kAlwaysRefresh = kNever;

// A plain read. The guard watches its miss.
struct Get {
  using Answer = std::variant<Hit, Miss, NoMemory, Parked, Deferred>;
  ReadOptions options;
};

// A read that leases, the guard and the counters know nothing of.
struct Peek {
  using Answer = std::variant<Hit, Miss, Deferred>;
  bool with_value = true;
  bool counts_as_use = false;
};

// The same, for all but the value.
struct Describe {
  using Answer = std::variant<Description, NotFound>;
  bool counts_as_use = false;
};

// A read whose miss is granted a lease, with a token that only its holder learns.
struct LeaseGet {
  using Answer = std::variant<Hit, Granted, Wait, Stale, Refresh, NoMemory, Parked, Deferred>;
  struct AsPolicyAllows {};

  ReadOptions options;
  Duration longest_wait{};
  std::variant<Duration, AsPolicyAllows> oldest_stale;  // Zero accepts no stale copy.
  std::optional<Duration> lifetime;                     // Otherwise the policy's.
  Instant refresh_by = kNoRefresh;
};

// A read whose lease is public: the token is the CAS value of an item that every such reader sees.
// With no item and no placeholder to create, it is a plain miss.
struct PublicLeaseGet {
  using Answer =
      std::variant<Hit, Miss, Placeholder, Stale, Refresh, Refreshing, NoMemory, Parked, Deferred>;
  ReadOptions options;
  // Created on a miss. It keeps its own expiry, unless `new_expiry` has passed.
  std::optional<Metadata> placeholder;
  Duration longest_lifetime = Duration::max();  // The policy's applies too.
  Instant refresh_by = kNoRefresh;
};

struct Touch {
  using Answer = std::variant<Touched, NotFound, NoMemory>;
  Instant expires_at = kNever;
};

// A Touch of an item whose expiry is now within these bounds, inclusive. Otherwise NotStored.
struct TouchIf {
  using Answer = std::variant<Touched, NotFound, NotStored, NoMemory>;
  Instant expires_at = kNever;
  Instant earliest = Instant::min();
  Instant latest = kNever;
};

// A write with no token. The guard judges it, unless it needs the key to be present.
struct Put {
  using Answer = std::variant<Stored, NotStored, NoMemory>;
  enum class Condition : std::uint8_t { always, if_absent, if_present };

  Value value;
  Metadata metadata;
  Condition condition = Condition::always;
  Visibility visibility = Visibility::current;
  bool is_checked_add = false;  // It is `always` only because CheckAdd has passed it.
};

// A Put that the guard never stops, since its caller could not be told. `guard-ttl` still applies.
struct ForcedPut {
  using Answer = std::variant<Stored, NoMemory>;
  Value value;
  Metadata metadata;
  bool is_checked_add = false;  // It is sent only because the key is absent.
};

// Whether a Put `if_absent` would be stored, so that a Transaction can judge several before it
// stores any. A refusal is that Put's own; otherwise the key's miss stays open.
struct CheckAdd {
  using Answer = std::variant<Done, NotStored>;
};

struct CompareAndSet {
  using Answer = std::variant<Stored, Conflict, NotFound, NoMemory>;
  Value value;
  Metadata metadata;
  std::uint64_t expected_cas = 0;
};

// Spends a lease. A refused fill may still answer parked readers, or become the stale copy.
struct Fill {
  using Answer = std::variant<Stored, Conflict, NotFound, NoMemory>;
  Value value;
  Metadata metadata;
  std::uint64_t token = 0;
  std::optional<std::uint64_t> version;
  // The token may be public, or no lease at all but the CAS value of a current item.
  bool token_may_be_cas = false;
  // If it is refused, it may still replace a provisional item, as a marked value.
  bool keep_if_late = false;
};

struct Release {
  using Answer = std::variant<Done, NotFound>;
  std::uint64_t token = 0;
  bool paced = true;  // Otherwise the next grant is due at once.
};

// Adds bytes to a value.
struct Extend {
  using Answer = std::variant<Stored, NotStored, Conflict, TooLarge, NoMemory>;
  enum class Side : std::uint8_t { front, back };

  Value added;
  Side side = Side::back;
  // Instead of a side: they replace the bytes from there on, and any gap is filled with zeros.
  std::optional<std::size_t> offset;
  std::size_t max_value_bytes = 0;
  std::optional<Metadata> if_absent;  // Creates the item. Otherwise it must be present.
  std::optional<std::uint64_t> expected_cas;
  std::optional<std::uint64_t> chosen_cas;  // For an item that is present.
  Visibility visibility = Visibility::current;
};

// Changes a counter. The protocol supplies the arithmetic, since ranges and formats differ.
struct Adjust {
  using Answer = std::variant<Adjusted, NotFound, Conflict, NotNumeric, NoMemory>;
  enum class Direction : std::uint8_t { up, down };
  struct Initial {
    std::string_view value;
    Metadata metadata;
  };

  // The new value, of a few KiB at most, or nothing if the old one is no number. It runs under the
  // shard's lock.
  std::function<std::optional<std::string_view>(const Value&)> arithmetic;
  Direction direction = Direction::up;  // For the statistics.
  std::optional<Initial> if_absent;     // Creates the item. Otherwise it must be present.
  // For an item that is present.
  std::optional<Instant> new_expiry;
  std::optional<std::uint64_t> expected_cas;
  std::optional<std::uint64_t> chosen_cas;
  Visibility visibility = Visibility::current;
};

// What a write meant to do, which decides what follows if it cannot be stored.
enum class Intent : std::uint8_t {
  overwrite,    // The old value is invalidated.
  change,       // The old value is kept, but leases and open misses are overtaken.
  conditional,  // Nothing follows.
};

// A write whose value could not be received.
struct FailedWrite {
  using Answer = std::variant<Done>;
  enum class Cause : std::uint8_t { malformed, too_large, no_memory };

  Cause cause = Cause::malformed;
  Intent intent = Intent::conditional;
  std::optional<std::uint64_t> token;  // If this is a lease, it is released and nothing follows.
};

// What an invalidation demands of later fills.
struct FillLimits {
  std::optional<std::uint64_t> floor;  // The least version.
  std::optional<Duration> embargo;

  [[nodiscard]] bool any() const { return floor || embargo; }
};

// Invalidates the key, whether or not it is present.
struct Remove {
  using Answer = std::variant<Done, NotFound, Conflict>;
  // What an item that is present becomes.
  struct Gone {};  // Or a stale copy, if the policy keeps them.
  struct Marked {
    std::optional<Instant> new_expiry;
    std::optional<std::uint64_t> chosen_cas;
  };
  struct Emptied {
    Metadata metadata;
  };
  struct MarkedAndEmptied {
    Metadata metadata;
  };

  FillLimits limits;
  std::optional<std::uint64_t> expected_cas;
  std::variant<Gone, Marked, Emptied, MarkedAndEmptied> leaves;
  Visibility visibility = Visibility::current;
};

// Invalidates every key of the database that begins with this one, which may be empty.
struct RemovePrefix {
  using Answer = std::variant<Done, Deferred>;
  FillLimits limits;
};

}  // namespace leasehold::cache
