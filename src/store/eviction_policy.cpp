#include "store/eviction_policy.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "model/group.h"

namespace leasehold::store {

void AgeRatio::favour(Queue queue, std::size_t items) {
  const float step =
      1 + std::min(kRatioSpeed / static_cast<float>(items * stores_ + 1), kLargestRatioStep);
  const float ratio = queue == Queue::small ? get() * step : get() / step;
  ratio_.store(std::clamp(ratio, kLowestAgeRatio, kHighestAgeRatio), std::memory_order_relaxed);
}

Standing EvictionPolicy::place(Key key, WriteCause cause) {
  std::uint16_t& missed = recent_miss(key.hash);
  if (missed == Ghosts::fingerprint_of(key.hash)) {
    missed = 0;
    cause = WriteCause::miss;
  }
  const bool unread = cause != WriteCause::miss;
  const bool sampled = (key.hash >> 16) % kSampledOneIn == 0;
  const bool main =
      ghosts_.take(key.hash) || (unread && (!has_evicted() || sampled || score_of(key.text) >= 0));
  return {.queue = main ? Queue::main : Queue::small, .unread = unread};
}

void EvictionPolicy::note_miss(std::uint64_t hash, std::size_t items) {
  recent_miss(hash) = Ghosts::fingerprint_of(hash);
  if (!has_evicted()) return;
  for (const Queue queue : {Queue::small, Queue::main}) {
    if (just_evicted_[static_cast<std::size_t>(queue)].take(hash)) age_ratio_.favour(queue, items);
  }
}

void EvictionPolicy::note_first_read(std::string_view key) { add_score(key, kFirstReadScore); }

void EvictionPolicy::note_eviction(Key key, Standing standing, std::size_t items) {
  ghosts_.add(key.hash, items / kGhostDivisor);
  just_evicted_[static_cast<std::size_t>(standing.queue)].add(key.hash,
                                                              items / kJustEvictedDivisor);
  if (standing.unread && standing.queue == Queue::main) add_score(key.text, -1);
}

void EvictionPolicy::note_removal(std::uint64_t hash, Standing standing, std::size_t items) {
  const bool hot = standing.frequency > 0 || (standing.queue == Queue::main && !standing.unread);
  if (hot && has_evicted()) ghosts_.add(hash, items / kGhostDivisor);
}

void EvictionPolicy::trim(std::size_t items) {
  ghosts_.trim(items / kGhostDivisor);
  for (Ghosts& ghosts : just_evicted_) ghosts.trim(items / kJustEvictedDivisor);
}

void EvictionPolicy::clear() {
  ghosts_.clear();
  for (Ghosts& ghosts : just_evicted_) ghosts.clear();
}

std::size_t EvictionPolicy::pages() const {
  return ghosts_.pages() + just_evicted_[0].pages() + just_evicted_[1].pages();
}

std::int16_t& EvictionPolicy::score_of(std::string_view key) {
  const GroupName group{key, policies_->match(key)};
  return scores_[std::hash<std::string_view>{}(group.text()) % scores_.size()];
}

void EvictionPolicy::add_score(std::string_view key, int change) {
  std::int16_t& score = score_of(key);
  score = static_cast<std::int16_t>(std::clamp(score + change, -kScoreLimit, kScoreLimit));
}

}  // namespace leasehold::store
