#include "cache/transaction.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace leasehold::cache {

// An update's size is known only under the lock, and room is made only outside it. So it locks to
// learn what it needs, and starts again if it has to make room.
Transaction::Transaction(Cache& cache, Caller& caller, std::span<const Declaration> declarations,
                         Context& context, Reach reach)
    : cache_(cache), caller_(caller), context_(context), reservation_(cache.arena_) {
  constexpr int kAttempts = 8;  // Other threads may take the room that this one made.
  if (reach == Reach::whole_cache) chosen_.set();
  for (const Declaration& declared : declarations)
    chosen_.set(cache.shard_number(declared.key.hash));
  for (std::size_t number = 0; number < cache.shards_.size(); ++number) {
    if (chosen_[number]) shards_.push_back(cache.shards_[number].get());
  }

  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    locks_.emplace(shards_, context);
    cost_ = cost_of(declarations, cache.shards_, cache.max_item_bytes());
    const std::size_t needed = cost_.segments;
    if (needed == 0 || reservation_.add(needed)) {
      set_room_reserved(needed > 0);
      return;
    }
    locks_.reset();
    // Other keys are not evicted for what is unlikely ever to fit.
    if (needed * store::kSegmentBytes > cache.limit_bytes_ / 2) return;
    cache.make_room(needed, context);
  }
}

Transaction::~Transaction() {
  if (!began()) return;
  set_room_reserved(false);
  locks_.reset();
  reservation_.release(SIZE_MAX);
  cache_.after_unlock(caller_, context_);
}

bool Transaction::has_room_for_prefix(const Key& prefix) {
  require_whole_cache();
  return cache_.has_room_for_prefix(caller_, prefix);
}

RemovePrefix::Answer Transaction::execute(const Key& prefix, const RemovePrefix& request) {
  require_whole_cache();
  cache_.remove_prefix(caller_, prefix, request.limits, context_);
  return Done{};
}

void Transaction::flush(std::span<const Database> databases) {
  require_whole_cache();
  shards_.front()->statistics.count(Counter::cmd_flush);
  for (Shard* shard : shards_) {
    for (const Database database : databases) shard->flush(database, caller_.address, context_);
  }
}

store::DatabaseStats Transaction::database_stats(Database database) const {
  require_whole_cache();
  store::DatabaseStats stats;
  for (const Shard* shard : shards_) stats += shard->items.store().databases().stats(database);
  return stats;
}

void Transaction::require_whole_cache() const {
  if (!began() || shards_.size() != cache_.shards_.size()) {
    throw std::logic_error("a transaction used shards that it had not locked");
  }
}

Call Transaction::call_on(const Key& key) const {
  if (!is_locked(key.hash))
    throw std::logic_error("a transaction used a key that it had not locked");
  return {.shard = cache_.shard_of(key.hash),
          .caller = caller_,
          .key = key,
          .context = context_,
          .may_wait = false};
}

Staging Transaction::reserved_staging() const {
  return {cache_.arena_, [](store::Draft& draft) {
            draft.grow_reserved();
            return true;
          }};
}

// What has been taken must not also count as reserved, or other threads would evict for it twice.
void Transaction::note_growth(std::size_t segments_before, std::size_t segments_after) {
  if (segments_after > segments_before) reservation_.release(segments_after - segments_before);
  segments_taken_ += static_cast<std::ptrdiff_t>(segments_after - segments_before);
  // Holes, or a write larger than was declared, must not overdraw the arena without end. The rest
  // of the writes then make their own room, as single ones do.
  if (std::cmp_greater(segments_taken_, cost_.segments + cost_.segments / 4))
    set_room_reserved(false);
}

void Transaction::set_room_reserved(bool reserved) {
  if (std::exchange(room_is_reserved_, reserved) == reserved) return;
  for (Shard* shard : shards_) shard->items.store().set_room_reserved(reserved);
}

// A later request may fill such a miss, so the guard must know of it by then. Those of other shards
// wait for the destructor.
void Transaction::displace_misses() {
  std::erase_if(caller_.displaced_misses, [&](const lease::OpenMiss& miss) {
    if (!is_locked(miss.hash)) return false;
    Shard& shard = cache_.shard_of(miss.hash);
    shard.guard.displace(miss, shard.lease_context(context_, caller_.id));
    return true;
  });
}

Extend::Answer Transaction::perform(Call& call, const Extend& request) {
  Staging staging = reserved_staging();
  const Original original = read_original(call, request);
  return *store_joined(call, request, original, staging.join(original, request));
}

}  // namespace leasehold::cache
