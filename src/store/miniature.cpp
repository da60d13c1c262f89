#include "store/miniature.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <limits>
#include <string_view>
#include <utility>

#include "store/tuning.h"

namespace leasehold::store {
namespace {

// The policy tells groups apart by their keys' text. This is a key of a shape for each number.
class StandInKey {
 public:
  explicit StandInKey(std::uint8_t group)
      : text_{static_cast<char>('a' + group / 16), static_cast<char>('a' + group % 16), ':'} {}
  [[nodiscard]] std::string_view text() const { return {text_.data(), text_.size()}; }

 private:
  std::array<char, 3> text_;
};

}  // namespace

Miniature::Miniature(Arena& arena, std::size_t places, std::uint64_t place_bytes)
    : place_bytes_(place_bytes),
      room_bytes_(places * place_bytes),
      policy_(arena, age_ratio_),
      buckets_(std::bit_ceil(places), kNone) {
  assert(places + 2 <= std::numeric_limits<Link>::max());
  nodes_.reserve(places + 2);
  for (const Queue queue : {Queue::small, Queue::main}) {
    nodes_.push_back({.older = head_of(queue), .newer = head_of(queue)});
  }
}

const Miniature::Copy* Miniature::find(std::uint64_t id) const {
  const Link link = locate(id);
  return link == kNone ? nullptr : &nodes_[link].copy;
}

Miniature::Read Miniature::read(std::uint64_t id, Instant now) {
  const Link link = locate_unexpired(id, now);
  if (link == kNone) return Read::miss;
  Node& node = nodes_[link];
  Standing& standing = node.standing;
  if (std::exchange(standing.unread, false)) {
    if (standing.queue == Queue::main && policy_.has_evicted()) {
      policy_.note_first_read(StandInKey{node.copy.group}.text());
    }
    return Read::hit;
  }
  const bool in_first_burst = standing.queue == Queue::small && policy_.has_evicted() &&
                              clock_ - node.stamp <= age_of(Queue::small) / kBurstDivisor;
  if (in_first_burst || standing.frequency == Record::kMaxFrequency) {
    return Read::hit_without_effect;
  }
  ++standing.frequency;
  return Read::hit;
}

void Miniature::fill(const Copy& copy, Instant now) {
  if (locate_unexpired(copy.id, now) != kNone) return;
  policy_.note_miss(copy.id, size_);
  insert(copy, policy_.place({.hash = copy.id}, WriteCause::miss), now);
}

void Miniature::write(const Copy& copy, Instant now) {
  const Link link = locate(copy.id);
  Node& old = nodes_[link];
  if (link != kNone) {
    const bool near_eviction =
        policy_.has_evicted() && clock_ - old.stamp > age_of(old.standing.queue) / 2;
    if (!near_eviction && charge_for(copy) == charge_for(old.copy)) {
      old.copy = copy;
      old.standing = {old.standing.queue, std::max(old.standing.frequency, 1U)};
      return;
    }
  }
  Standing standing = policy_.place({StandInKey{copy.group}.text(), copy.id}, WriteCause::unknown);
  if (link != kNone) {
    standing.queue = std::max(standing.queue, old.standing.queue);
    standing.frequency = old.standing.frequency;
    remove(link);
  }
  insert(copy, standing, now);
}

void Miniature::set_expiry(std::uint64_t id, Instant expires_at) {
  if (const Link link = locate(id); link != kNone) nodes_[link].copy.expires_at = expires_at;
}

void Miniature::erase(std::uint64_t id) {
  if (const Link link = locate(id); link != kNone) discard(link);
}

void Miniature::flush(Database database) {
  for (std::size_t link = 0; link < nodes_.size(); ++link) {
    const Node& node = nodes_[link];
    if (node.in_use && node.copy.database == database) remove(static_cast<Link>(link));
  }
  if (size_ == 0) policy_.clear();
}

Miniature::Link Miniature::locate(std::uint64_t id) const {
  Link link = buckets_[bucket_of(id)];
  while (link != kNone && nodes_[link].copy.id != id) link = nodes_[link].same_bucket;
  return link;
}

Miniature::Link Miniature::locate_unexpired(std::uint64_t id, Instant now) {
  const Link link = locate(id);
  if (link == kNone || now < nodes_[link].copy.expires_at) return link;
  discard(link);
  return kNone;
}

Miniature::Link Miniature::oldest(Queue queue) const {
  const Link link = nodes_[head_of(queue)].newer;
  return link == head_of(queue) ? kNone : link;
}

Stamp Miniature::age_of(Queue queue) const {
  const Link link = oldest(queue);
  return link == kNone ? 0 : clock_ - nodes_[link].stamp;
}

std::uint64_t Miniature::charge_for(const Copy& copy) const {
  return std::max<std::uint64_t>(copy.bytes, place_bytes_);
}

void Miniature::insert(const Copy& copy, Standing standing, Instant now) {
  const std::uint64_t charge = charge_for(copy);
  if (charge > room_bytes_) return;
  if (used_bytes_ + charge > room_bytes_) reclaim_expired(now);
  while (used_bytes_ + charge > room_bytes_) evict_step(now);
  if (vacant_ == kNone) {
    vacant_ = static_cast<Link>(nodes_.size());
    nodes_.emplace_back();
  }
  const Link link = std::exchange(vacant_, nodes_[vacant_].same_bucket);
  nodes_[link] = {.copy = copy,
                  .standing = standing,
                  .same_bucket = std::exchange(buckets_[bucket_of(copy.id)], link),
                  .in_use = true};
  append(link);
  used_bytes_ += charge;
  ++size_;
}

// To the end of the queue that its standing names.
void Miniature::append(Link link) {
  Node& node = nodes_[link];
  node.newer = head_of(node.standing.queue);
  node.older = std::exchange(nodes_[node.newer].older, link);
  nodes_[node.older].newer = link;
  node.stamp = clock_;
  clock_ += static_cast<Stamp>(charge_for(node.copy) / place_bytes_);
}

void Miniature::detach(Link link) {
  const Node& node = nodes_[link];
  nodes_[node.older].newer = node.newer;
  nodes_[node.newer].older = node.older;
}

void Miniature::remove(Link link) {
  Node& node = nodes_[link];
  detach(link);
  Link* from = &buckets_[bucket_of(node.copy.id)];
  while (*from != link) from = &nodes_[*from].same_bucket;
  *from = std::exchange(node.same_bucket, std::exchange(vacant_, link));
  node.in_use = false;
  used_bytes_ -= charge_for(node.copy);
  --size_;
}

// Removes a copy that was not evicted.
void Miniature::discard(Link link) {
  policy_.note_removal(nodes_[link].copy.id, nodes_[link].standing, size_);
  remove(link);
}

void Miniature::reclaim_expired(Instant now) {
  if (now < reclaim_at_) return;
  reclaim_at_ = now + std::chrono::seconds{1};
  for (std::size_t link = 0; link < nodes_.size(); ++link) {
    const Node& node = nodes_[link];
    if (node.in_use && node.copy.expires_at <= now) discard(static_cast<Link>(link));
  }
}

// Evicts or spares one copy. There must be one.
void Miniature::evict_step(Instant now) {
  const bool from_small = static_cast<float>(age_of(Queue::small)) >=
                          policy_.age_ratio() * static_cast<float>(age_of(Queue::main));
  const Link link = oldest(from_small ? Queue::small : Queue::main);
  Node& node = nodes_[link];
  if (node.copy.expires_at <= now) return discard(link);
  Standing& standing = node.standing;
  if (standing.frequency > 0) {
    standing.frequency = from_small ? 0 : standing.frequency - 1;
    standing.queue = Queue::main;
    detach(link);
    return append(link);
  }
  policy_.trim(size_);
  policy_.note_eviction({StandInKey{node.copy.group}.text(), node.copy.id}, standing, size_);
  remove(link);
}

}  // namespace leasehold::store
