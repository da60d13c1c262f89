#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "cache/context.h"
#include "cache/shelf.h"
#include "lease/fences.h"
#include "lease/guard.h"
#include "lease/leases.h"
#include "lease/ledger.h"
#include "model/command.h"

namespace leasehold::cache {

// Some of the keys: their items and the leases on them. `mutex` guards every other field, and no
// thread holds two shards' locks.
struct alignas(64) Shard {
  Shard(store::Arena& arena, const store::Hasher& hasher, bool evict, lease::Sequence numbering,
        std::size_t lease_budget_bytes);

  // Takes the lock and brings the shard up to the context's time.
  [[nodiscard]] std::unique_lock<std::mutex> enter(Context& context) {
    std::unique_lock lock{mutex};
    if (context.now.at > now.at) advance(context);
    return lock;
  }

  [[nodiscard]] lease::Turn turn(Context& context, CallerId caller = 0,
                                 std::string_view address = {}) const {
    return {now, caller, address, context.wakeups};
  }

  // The key's item, in the state that it has by now.
  [[nodiscard]] Found find(Key key) {
    Found found = shelf.look(key);
    const bool live = !found.item || (found.attributes.state != store::State::stale &&
                                      now.at < shelf.end_of(key.text, found.attributes));
    if (!live) found = find_outdated(key, found);
    return found;
  }

  [[nodiscard]] std::uint64_t cas_of(const store::Attributes& attributes) const {
    return attributes.chosen_cas.value_or(sequence.number(attributes.sequence));
  }

  // The floor and embargo that an invalidation carries.
  [[nodiscard]] lease::Fence fence_of(const Command& command, Duration floor_for) const;
  // Takes the key's value out of service, as outdated at `since`.
  void retire(Key key, const Found& found, Instant since);
  void note_lost_value(Key key, const Policy& policy);
  void invalidate_prefix(const Command& command, const lease::Turn& turn);
  void flush(const lease::Turn& turn);
  // A bounded slice of background work. True when more is waiting.
  bool maintain(Context& context);

  mutable std::mutex mutex;
  Moment now;
  lease::Sequence sequence;
  Shelf shelf;
  lease::Ledger ledger;
  lease::Fences fences;
  lease::Leases leases;
  lease::Guard guard;
  std::shared_ptr<const Policies> policies;
  std::size_t parked_readers = 0;
  Instant flush_at = kNever;
  std::uint64_t flushed_tick = 0;
  // Taken before `mutex`, so that appends, which copy outside it, do not undo each other's work.
  std::mutex append_mutex;

 private:
  void advance(Context& context);
  [[nodiscard]] Found find_outdated(Key key, const Found& found);
};

}  // namespace leasehold::cache
