#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/clock.h"
#include "model/key.h"
#include "model/policy.h"
#include "store/store.h"

namespace leasehold::cache {

// The `stale_since` of a value outdated at an unknown time: too old for any reader.
inline constexpr Instant kLongAgo{};

// What is stored under a key. Valid until the store next changes.
struct Found {
  store::Item item;
  store::Attributes attributes;

  [[nodiscard]] bool is(store::State state) const { return item && attributes.state == state; }
  [[nodiscard]] bool current() const { return is(store::State::current); }
  // A placeholder or a marked value: what only memcached's meta commands see.
  [[nodiscard]] bool provisional() const {
    return is(store::State::placeholder) || is(store::State::marked);
  }
};

// A shard's store, with expiry and prefix invalidation applied as items are looked at.
class Shelf {
 public:
  Shelf(store::Arena& arena, const store::Hasher& hasher, bool evict)
      : hasher_(hasher), store_(arena, hasher, evict) {}

  [[nodiscard]] store::Store& store() { return store_; }
  [[nodiscard]] const store::Store& store() const { return store_; }

  // What is there, outdated or not.
  [[nodiscard]] Found look(Key key) {
    const store::Item item = store_.find(key);
    if (!item) return {};
    return {item, item.attributes()};
  }

  // When the item expired or its prefix was invalidated, or else when it will expire.
  [[nodiscard]] Instant end_of(std::string_view key, const store::Attributes& attributes) const {
    return attributes.sequence > newest_watermark_ ? attributes.expires_at
                                                   : end_by_watermarks(key, attributes);
  }

  // Turns an item outdated at `since` into a stale copy, or drops it if the policy keeps none.
  void retire(Key key, const Found& found, Instant since, const Policy& policy, Instant now);

  // Outdates everything with the prefix that was written before the tick, in constant time.
  void invalidate_prefix(std::string_view prefix, std::uint64_t tick, Instant now);
  // Retires a few hundred such items. True while more may be left.
  bool sweep(const Policies& policies, Instant now);
  void clear();

 private:
  struct Watermark {
    std::string prefix;
    std::uint64_t tick = 0;
    Instant at;

    void absorb(const Watermark& later) { tick = later.tick; }
  };

  [[nodiscard]] Instant end_by_watermarks(std::string_view key,
                                          const store::Attributes& attributes) const;

  const store::Hasher& hasher_;
  std::uint64_t newest_watermark_ = 0;  // 0 while there is none.
  store::Store store_;
  std::vector<Watermark> watermarks_;
  std::uint64_t sweep_cursor_ = 0;
  std::uint64_t swept_tick_ = 0;  // The newest watermark when the running sweep began.
};

}  // namespace leasehold::cache
