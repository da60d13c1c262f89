#include "cache/items.h"

#include <array>
#include <bit>
#include <span>

namespace leasehold::cache {

void Items::retire(Key key, const Found& found, Instant since, const Policy& policy, Instant now) {
  if (!found.current()) since = found.attributes.stale_since;
  if (found.is(store::State::placeholder) || since == kLongAgo || now - since >= policy.stale_for) {
    store_.erase(key, found.item);
  } else if (!found.is(store::State::stale) || found.attributes.expired) {
    store_.make_stale(found.item, since);
  }
}

void Items::retire_if_ended(store::Item item, const Policies& policies, Instant now) {
  if (store_.is_flushed(item)) return store_.erase(hasher_(item.key(), item.database()), item);
  const Found found{item, item.attributes()};
  if (found.is(store::State::stale)) return;
  const Instant end = end_of(item.unhashed_key(), found.attributes);
  if (end > now) return;
  const Policy& policy = policies.of(item.key());
  const bool expired = found.current() && end == found.attributes.expires_at;
  const bool leaves_copy = found.current() && now - end < policy.stale_for;
  if (leaves_copy && expired) return store_.make_stale(item, end, expired);
  const Key key = hasher_(item.key(), item.database());
  if (!expired && forecast_.may_hold(key)) forecast_.note_invalidation(key);
  if (leaves_copy) return store_.make_stale(item, end);
  if (expired) vanished_.add(key.hash, Counter::get_expired, now);
  retire(key, found, end, policy, now);
}

std::uint64_t Items::sweep(std::uint64_t cursor, std::size_t items, const Policies& policies,
                           Instant now) {
  constexpr std::size_t kCostOfStep = 16;  // In items. It bounds the steps through a sparse index.
  std::size_t seen = 0;
  do {
    seen += kCostOfStep;
    cursor = store_.scan_in_batches(cursor, [&](std::span<const store::Item> batch) {
      seen += batch.size();
      std::array<Key, store::Store::kScanBatch> keys;
      std::ranges::transform(batch, keys.begin(), &store::Item::unhashed_key);
      std::uint32_t possible = watermarks_.screen(std::span{keys}.first(batch.size()));
      for (; possible != 0; possible &= possible - 1) {
        retire_if_ended(batch[std::countr_zero(possible)], policies, now);
      }
    });
  } while (cursor != 0 && seen < items);
  return cursor;
}

bool Items::maintain(const Policies& policies, Instant now) {
  vanished_.expire(now);
  return store_.maintain(now, [&](store::Item item) { retire_if_ended(item, policies, now); });
}

void Items::flush(Database database, std::uint64_t tick, Instant now) {
  if (store_.databases().records(database) == 0) return;
  if (store_.holds_only(database)) return clear(now);
  store_.flush(database, tick, now);
}

void Items::clear(Instant now) {
  vanished_.clear();
  std::size_t seen = 0;
  for (std::uint64_t cursor = 0; seen++ < VanishedKeys::kMost;) {
    cursor = store_.scan(cursor, [&](store::Item item) {
      ++seen;
      if (item.attributes().state == store::State::current) {
        vanished_.add(hasher_(item.key(), item.database()).hash, Counter::get_flushed, now);
      }
    });
    if (cursor == 0) break;
  }
  store_.clear();
}

}  // namespace leasehold::cache
