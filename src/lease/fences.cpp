#include "lease/fences.h"

#include <algorithm>

namespace leasehold::lease {
namespace {

// Most fences last equally long, so the oldest is the first to end. Dropping a few with each new
// one keeps a table at the size that its rate needs.
template <class Table>
void drop_ended(Table& table, KeyTable<Fence>& by_age, Instant now) {
  for (int left = 4; left > 0; --left) {
    auto* const oldest = by_age.least_recently_used();
    if (oldest == nullptr || oldest->stands(now)) return;
    table.erase(*oldest);
  }
}

}  // namespace

bool PrefixFences::raise(Key prefix, const Fence& fence,
                         const WidenedFences::SharedPolicies& policies, Instant now) {
  if (!fence.stands(now)) return true;
  all_end_by_ = std::max(all_end_by_, fence.ends_at());
  drop_ended(exact_, exact_.entries(), now);
  if (auto* const known = exact_.find(prefix)) {
    known->join(fence, now);
    exact_.entries().touch(*known);
  } else if (!share_.full()) {
    exact_.add(prefix, fence);
  } else {
    widened_.raise_prefix(prefix, fence, policies, now);
    return false;
  }
  return true;
}

Fence PrefixFences::around(Key key, Instant now) const {
  if (now >= all_end_by_) return {};
  Fence fence = widened_.around(key, now);
  exact_.for_each_prefix_of(key, [&](const Fence& other) { fence.join(other, now); });
  return fence;
}

bool PrefixFences::sweep(Instant now) {
  widened_.expire(now);
  return sweep_.step(exact_.entries(), {now}, [&](KeyTable<Fence>::Entry& entry) {
    if (!entry.stands(now)) exact_.erase(entry);
  });
}

bool Fences::has_room() const {
  constexpr std::size_t kBytesEach = 80;  // With its bucket.
  return exact_.size() * kBytesEach < share_.limit() * 3 / 4;
}

bool Fences::raise(Key key, const Fence& fence, const WidenedFences::SharedPolicies& policies,
                   Instant now) {
  if (!fence.stands(now)) return true;
  all_end_by_ = std::max(all_end_by_, fence.ends_at());
  drop_ended(exact_, exact_, now);
  if (auto* const known = exact_.find({.hash = key.hash})) {
    known->join(fence, now);
    exact_.touch(*known);
  } else if (has_room()) {
    exact_.add({.hash = key.hash}, fence);
  } else {
    widened_.raise(key, fence, policies, now);
    return false;
  }
  return true;
}

Fence Fences::around(Key key, Instant now) const {
  Fence fence = prefixes_.around(key, now);
  if (now >= all_end_by_) return fence;
  fence.join(widened_.around(key, now), now);
  if (const Fence* own = exact_.find({.hash = key.hash})) fence.join(*own, now);
  return fence;
}

bool Fences::sweep(Instant now) {
  widened_.expire(now);
  return sweep_.step(exact_, {now}, [&](KeyTable<Fence>::Entry& entry) {
    if (!entry.stands(now)) exact_.erase(entry);
  });
}

}  // namespace leasehold::lease
