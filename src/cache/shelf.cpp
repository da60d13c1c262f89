#include "cache/shelf.h"

#include <algorithm>

#include "lease/prefix_list.h"

namespace leasehold::cache {

Instant Shelf::end_by_watermarks(std::string_view key, const store::Attributes& attributes) const {
  Instant end = attributes.expires_at;
  for (const Watermark& mark : watermarks_) {
    if (attributes.sequence < mark.tick && key.starts_with(mark.prefix)) {
      end = std::min(end, mark.at);
    }
  }
  return end;
}

void Shelf::retire(Key key, const Found& found, Instant since, const Policy& policy, Instant now) {
  if (!found.current()) since = found.attributes.stale_since;
  if (found.is(store::State::placeholder) || since == kLongAgo || now - since >= policy.stale_for) {
    store_.erase(key, found.item);
  } else if (!found.is(store::State::stale)) {
    store_.update(
        key, found.item,
        {.state = store::State::stale, .flags = found.attributes.flags, .stale_since = since}, now);
  }
}

void Shelf::invalidate_prefix(std::string_view prefix, std::uint64_t tick, Instant now) {
  lease::add_or_widen(watermarks_, {std::string{prefix}, tick, now});
  newest_watermark_ = tick;
}

bool Shelf::sweep(const Policies& policies, Instant now) {
  if (watermarks_.empty()) return false;
  if (sweep_cursor_ == 0) swept_tick_ = newest_watermark_;
  sweep_cursor_ = store_.scan(sweep_cursor_, [&](store::Item item) {
    const Found found{item, item.attributes()};
    if (found.is(store::State::stale)) return;
    if (const Instant end = end_of(item.key(), found.attributes); end <= now) {
      const std::string key{item.key()};
      retire(hasher_(key), found, end, policies.of(key), now);
    }
  });
  if (sweep_cursor_ == 0) {
    std::erase_if(watermarks_, [&](const Watermark& mark) { return mark.tick <= swept_tick_; });
    if (watermarks_.empty()) newest_watermark_ = 0;
  }
  return !watermarks_.empty();
}

void Shelf::clear() {
  store_.clear();
  watermarks_.clear();
  newest_watermark_ = 0;
  sweep_cursor_ = 0;
}

}  // namespace leasehold::cache
