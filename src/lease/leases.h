#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

#include "lease/bulk_invalidations.h"
#include "lease/call_context.h"
#include "lease/fences.h"
#include "lease/key_table.h"
#include "lease/sequence.h"
#include "lease/share.h"
#include "lease/statistics.h"
#include "lease/table_sweep.h"
#include "lease/waiter.h"

namespace leasehold::lease {

// What overtook a lease, which decides whether its refused fill may become the stale copy.
enum class Cause : std::uint8_t {
  invalidation,  // It may.
  newer_value,   // It may not: something newer was stored, or everything was flushed.
};

// Who may know a token. A public token is an item's CAS value, which any reader can use.
enum class TokenScope : std::uint8_t {
  holder,
  readers,   // The CAS of a provisional item.
  everyone,  // The CAS of a current value: a write with it may be a failed update, and no fill.
};

// When the grant after a release is due.
enum class NextGrant : std::uint8_t {
  paced,
  at_once,  // As after a fill.
};

// What a token turned out to be worth.
struct Redemption {
  enum class Kind : std::uint8_t {
    unknown,    // Never granted, forgotten, spent or released.
    fenced,     // Below its floor or under an embargo: the value is good for nothing.
    overtaken,  // Good for the readers who arrived before `overtaken_tick`.
    valid,
  };
  Kind kind = Kind::unknown;
  TokenScope scope = TokenScope::holder;
  bool newest_copy = false;
  std::uint64_t overtaken_tick = 0;
  Instant overtaken_at;
};

// Decides who may fill a missing key, and who waits.
//
// Once overtake(key) returns, no lease granted earlier can fill that key. Forgetting a lease is
// safe: its fill is refused. Not thread-safe; performs no I/O.
class Leases {
 public:
  static constexpr Duration kRememberedFor = std::chrono::minutes{1};

  Leases(Sequence& sequence, const BulkInvalidations& bulk, const Fences& fences,
         Statistics& statistics, Share& share)
      : sequence_(sequence),
        bulk_(bulk),
        fences_(fences),
        statistics_(statistics),
        share_(share),
        table_(share) {}

  // A lease, if a grant is due and no parked reader is owed it.
  [[nodiscard]] std::optional<Grant> ask(Key key, const Terms& terms, const CallContext& call);

  // publish() remembers a public token; claim() also makes the caller its holder.
  void publish(Key key, std::uint64_t token, const CallContext& call);
  [[nodiscard]] Grant claim(Key key, std::uint64_t token, TokenScope scope, const Terms& terms,
                            const CallContext& call);
  [[nodiscard]] bool is_valid(Key key, std::uint64_t token, Instant now);
  // Whether a valid lease is within its lifetime, which holds off the next claim.
  [[nodiscard]] bool is_held(Key key, Instant now);

  // False when the key's queue is full.
  [[nodiscard]] bool park(Key key, Waiter& waiter, const CallContext& call);
  void unpark(Key key, Waiter& waiter, const CallContext& call);
  [[nodiscard]] bool has_waiters(Key key);
  // Answers the readers who arrived before the tick. False if there were none.
  bool deliver(Key key, const std::shared_ptr<const Delivery>& delivery, std::uint64_t before,
               const CallContext& call);

  // Spends the token. Follow with serve_next(), once parked readers have been given what is theirs.
  [[nodiscard]] Redemption redeem(Key key, std::uint64_t token,
                                  std::optional<std::uint64_t> version, Instant now);
  // Gives a grant that has fallen due to the longest-waiting reader.
  void serve_next(Key key, const CallContext& call);

  void overtake(Key key, Cause cause, const CallContext& call);
  // Applies a bulk invalidation of the prefix at once to the keys that have parked readers.
  void wake_prefix(std::string_view prefix, const CallContext& call);
  bool release(Key key, std::uint64_t token, NextGrant next, const CallContext& call);
  // The caller's connection closed: it no longer works on the lease, which stays valid.
  void disconnect(std::uint64_t hash, std::uint64_t token, const CallContext& call);

  // True when more is due.
  bool sweep(const SweepStep& step, const CallContext& call);
  // Every lease has been judged against the bulk invalidations up to this tick.
  [[nodiscard]] std::uint64_t swept_tick() const { return sweep_.swept_tick(); }
  [[nodiscard]] std::size_t size() const { return table_.size(); }

 private:
  struct Lease {
    std::uint64_t token = 0;
    std::optional<std::uint64_t> floor;
    CallerId holder = 0;
    Instant granted_at;
    Instant works_until;
    Instant forgotten_at;
    std::uint64_t overtaken_tick = 0;  // 0 while valid.
    Instant overtaken_at;
    bool embargoed = false;
    TokenScope scope = TokenScope::holder;
    bool disconnected = false;
    bool superseded = false;  // The key's stale copy, if any, is newer than its fill.
  };

  struct State {
    std::pmr::vector<Lease> leases;  // Oldest first.
    std::uint64_t judged_tick = 0;
    WaiterQueue waiters;
    std::uint64_t previous_token = 0;  // Of the latest grant, until its fill comes back.
    Instant paced_until;
    Instant spaced_until;  // By `min-interval`.
  };
  using Entry = KeyTable<State>::Entry;

  [[nodiscard]] static Lease* find_lease(State& state, std::uint64_t token, Instant now);
  [[nodiscard]] static Instant next_grant(State& state, Instant now);
  // Entries are reached only through these two, which first apply any bulk invalidations.
  [[nodiscard]] Entry* find(Key key);
  Entry& obtain(Key key, Instant now);
  void catch_up(Entry& entry);
  Lease& remember(Entry& entry, std::uint64_t token, Instant now);
  Lease& public_lease(Entry& entry, std::uint64_t token, TokenScope scope, Instant now);
  Grant hand_out(Entry& entry, Lease& lease, CallerId holder, const Terms& terms, Instant now);
  Grant grant(Entry& entry, CallerId holder, const Terms& terms, Instant now);
  void overtake(Entry& entry, Cause cause, Instant at);
  void serve_waiters(Entry& entry, const CallContext& call);
  void serve_next(Entry& entry, const CallContext& call);  // May erase the entry.

  Sequence& sequence_;
  const BulkInvalidations& bulk_;
  const Fences& fences_;
  Statistics& statistics_;
  Share& share_;
  KeyTable<State> table_;  // Those with parked readers are pinned.
  TableSweep sweep_;
};

}  // namespace leasehold::lease
