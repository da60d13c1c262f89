#include "lease/fences.h"

#include <algorithm>

#include "lease/prefix_list.h"

namespace leasehold::lease {

void Fence::join(const Fence& other, Instant now) {
  floor = std::max(floor_at(now).value_or(0), other.floor_at(now).value_or(0));
  floor_until = std::max(floor_until, other.floor_until);
  embargo_until = std::max(embargo_until, other.embargo_until);
}

void Fences::raise(Key key, const Fence& fence, Instant now) {
  if (!fence.stands(now)) return;
  all_end_by_ = std::max({all_end_by_, fence.floor_until, fence.embargo_until});
  const auto widen = [&](const KeyTable<Fence>::Entry& forgotten) {
    if (forgotten.stands(now)) {
      hash_slots_[forgotten.key().hash % hash_slots_.size()].join(forgotten, now);
      ledger_.count(Counter::floors_widened);
    }
    return true;
  };
  keys_.obtain(key, widen).join(fence, now);
}

void Fences::raise_prefix(std::string_view prefix, const Fence& fence, Instant now) {
  if (!fence.stands(now)) return;
  all_end_by_ = std::max({all_end_by_, fence.floor_until, fence.embargo_until});
  if (const auto same = std::ranges::find(prefixes_, prefix, &PrefixFence::prefix);
      same != prefixes_.end()) {
    same->fence.join(fence, now);
  } else if (add_or_widen(prefixes_, {std::string{prefix}, fence, now})) {
    ledger_.count(Counter::floors_widened);
  }
}

Fence Fences::around(Key key, Instant now) const {
  if (now >= all_end_by_) return {};
  Fence fence = hash_slots_[key.hash % hash_slots_.size()];
  if (const Fence* own = keys_.find(key)) fence.join(*own, now);
  for (const PrefixFence& rule : prefixes_) {
    if (key.text.starts_with(rule.prefix)) fence.join(rule.fence, now);
  }
  return fence;
}

void Fences::sweep(Instant now) {
  std::erase_if(prefixes_, [&](const PrefixFence& rule) { return !rule.fence.stands(now); });
  keys_.sweep([&](KeyTable<Fence>::Entry& entry) {
    if (!entry.stands(now)) keys_.erase(entry);
  });
}

}  // namespace leasehold::lease
