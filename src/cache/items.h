#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "cache/vanished_keys.h"
#include "lease/watermarks.h"
#include "model/clock.h"
#include "model/key.h"
#include "model/policy.h"
#include "store/store.h"

namespace leasehold::cache {

// The `stale_since` of a value outdated at an unknown time: too old for any reader.
inline constexpr Instant kLongAgo{};

// Whether `delete-again-after` removes such an item. One that is already marked needs no more.
[[nodiscard]] inline bool yields_to_repeat(const store::Attributes& attributes) {
  return attributes.state == store::State::current && attributes.origin == store::Origin::plain;
}

// What is stored under a key. Valid until the store next changes.
struct Found {
  store::Item item;
  store::Attributes attributes;

  [[nodiscard]] bool is(store::State state) const { return item && attributes.state == state; }
  [[nodiscard]] bool current() const { return is(store::State::current); }
  // A placeholder or a marked value: see Visibility.
  [[nodiscard]] bool provisional() const {
    return is(store::State::placeholder) || is(store::State::marked);
  }
};

// A shard's store, with expiry and prefix invalidation applied as items are looked at.
class Items {
 public:
  Items(store::Arena& arena, const Hasher& hasher, const lease::Watermarks& watermarks,
        store::AgeRatio& age_ratio, store::Forecast& forecast, bool evict)
      : hasher_(hasher),
        watermarks_(watermarks),
        forecast_(forecast),
        store_(arena, hasher, age_ratio, forecast, evict) {}

  [[nodiscard]] store::Store& store() { return store_; }
  [[nodiscard]] const store::Store& store() const { return store_; }

  // What is there, outdated or not.
  [[nodiscard, gnu::always_inline]] Found look(Key key) {
    const store::Item item = store_.find(key);
    if (!item) return {};
    return {item, item.attributes()};
  }

  // When the item expired or its prefix was invalidated, or else when it will expire.
  [[nodiscard]] Instant end_of(Key key, const store::Attributes& attributes) const {
    if (std::max(attributes.sequence, key.screened_tick) >= watermarks_.newest_tick()) {
      return attributes.expires_at;
    }
    return std::min(attributes.expires_at, watermarks_.first_after(attributes.sequence, key,
                                                                   yields_to_repeat(attributes)));
  }

  // Turns an item outdated at `since` into a stale copy, or drops it if the policy keeps none.
  void retire(Key key, const Found& found, Instant since, const Policy& policy, Instant now);

  // Retires those of about `items` items that a watermark outdates, starting at the cursor (first
  // 0). Returns the next cursor, which is 0 at the end.
  [[nodiscard]] std::uint64_t sweep(std::uint64_t cursor, std::size_t items,
                                    const Policies& policies, Instant now);
  // A bounded slice of the store's background work. True when more is waiting.
  bool maintain(const Policies& policies, Instant now);

  // Drops a database's items, stale copies too. The tick is later than any of them.
  void flush(Database database, std::uint64_t tick, Instant now);
  [[nodiscard]] VanishedKeys& vanished() { return vanished_; }

 private:
  void clear(Instant now);
  void retire_if_ended(store::Item item, const Policies& policies, Instant now);

  const Hasher& hasher_;
  const lease::Watermarks& watermarks_;
  store::Forecast& forecast_;
  VanishedKeys vanished_;
  store::Store store_;
};

}  // namespace leasehold::cache
