#include "cache/transaction.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace leasehold::cache {

// An update's size is known only under the lock, and room is made only outside it. So it locks to
// learn what it needs, and starts again if it has to make room.
Transaction::Transaction(Cache& cache, Caller& caller, std::span<const Declaration> declarations,
                         Context& context)
    : cache_(cache), caller_(caller), context_(context), reservation_(cache.arena_) {
  constexpr int kAttempts = 8;  // Other threads may take the room that this one made.
  std::vector<Declaration> by_key(declarations.begin(), declarations.end());
  std::ranges::stable_sort(by_key, {}, [&](const Declaration& declared) {
    return std::pair{cache.shard_number(declared.key.hash), declared.key.hash};
  });
  for (const Declaration& declared : by_key) {
    Shard* const shard = &cache.shard_of(declared.key.hash);
    if (shards_.empty() || shards_.back() != shard) shards_.push_back(shard);
  }

  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    locks_.emplace(shards_, context);
    const std::size_t needed = segments_needed(by_key);
    if (reservation_.add(needed)) {
      for (Shard* shard : shards_) shard->items.store().set_room_reserved(needed > 0);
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
  for (Shard* shard : shards_) shard->items.store().set_room_reserved(false);
  locks_.reset();
  reservation_.release(SIZE_MAX);
  cache_.after_unlock(caller_, context_);
}

std::size_t Transaction::segments_needed(std::span<const Declaration> by_key) const {
  std::size_t segments = 0;
  auto next = by_key.begin();
  for (Shard* shard : shards_) {
    store::Demand demand;
    std::size_t longest = 0;  // That the key's value can be by now.
    for (; next != by_key.end() && &cache_.shard_of(next->key.hash) == shard; ++next) {
      if (next == by_key.begin() || std::prev(next)->key.hash != next->key.hash) {
        const store::Item item = shard->items.store().find(next->key);
        longest = item ? item.value_bytes() : 0;
      }
      if (next->use == Declaration::Use::read) continue;
      const std::size_t bytes = next->bytes + (next->use == Declaration::Use::update ? longest : 0);
      demand.add(next->key, bytes);
      longest = std::max(longest, bytes);
    }
    segments += demand.segments();
  }
  return segments;
}

bool Transaction::is_locked(const Shard& shard) const {
  return began() && std::ranges::find(shards_, &shard) != shards_.end();
}

Call Transaction::call_on(const Key& key) const {
  Shard& shard = cache_.shard_of(key.hash);
  if (!is_locked(shard)) throw std::logic_error("a transaction used a key that it had not locked");
  return {.shard = shard, .caller = caller_, .key = key, .context = context_, .may_wait = false};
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
}

// A later request may fill such a miss, so the guard must know of it by then. Those of other shards
// wait for the destructor.
void Transaction::displace_misses() {
  std::erase_if(caller_.displaced_misses, [&](const lease::OpenMiss& miss) {
    Shard& shard = cache_.shard_of(miss.hash);
    if (!is_locked(shard)) return false;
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
