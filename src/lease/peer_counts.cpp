#include "lease/peer_counts.h"

#include <algorithm>

namespace leasehold::lease {

bool PeerCounts::raise(std::uint64_t hash, PeerId peer, const Policy& policy, Instant now) {
  Counts* key = keys_.find({.hash = hash});
  if (key == nullptr) key = &keys_.add({.hash = hash}, {std::pmr::vector<Count>{&memory_}});
  std::erase_if(key->peers, [&](const Count& count) { return count.lapsed(policy, now); });
  auto count = std::ranges::find(key->peers, peer, &Count::peer);
  if (count == key->peers.end()) {
    if (key->peers.size() == kMostPeersOfKey) return false;
    count = key->peers.insert(count, Count{peer});
  }
  ++count->open;
  count->last_miss = now;
  return true;
}

bool PeerCounts::lower(std::uint64_t hash, PeerId peer, const Policy& policy, Instant now) {
  auto* const key = keys_.find({.hash = hash});
  if (key == nullptr) return false;
  const auto own = std::ranges::find(key->peers, peer, &Count::peer);
  if (own != key->peers.end()) --own->open;
  std::erase_if(key->peers,
                [&](const Count& count) { return count.open == 0 || count.lapsed(policy, now); });
  if (!key->peers.empty()) return false;
  keys_.erase(*key);
  return true;
}

void PeerCounts::taint(std::uint64_t hash) {
  if (Counts* key = keys_.find({.hash = hash})) {
    for (Count& count : key->peers) count.last_tainted_miss = count.last_miss;
  }
}

void PeerCounts::note_stored(std::uint64_t hash, bool proven) {
  if (Counts* key = keys_.find({.hash = hash})) key->proven = proven;
}

void PeerCounts::forget(std::uint64_t hash) {
  if (auto* const key = keys_.find({.hash = hash})) keys_.erase(*key);
}

Proof PeerCounts::judge(std::uint64_t hash, PeerId peer, bool has_value, const Policy& policy,
                        Instant now) const {
  const Counts* const key = keys_.find({.hash = hash});
  if (key == nullptr) return Proof::no_miss;
  const auto count = std::ranges::find(key->peers, peer, &Count::peer);
  if (count == key->peers.end() || count->lapsed(policy, now)) return Proof::no_miss;
  if (count->last_tainted_miss == kNever) return Proof::proven;
  const bool held = now <= count->last_tainted_miss + policy.guard_hold;
  return held || (has_value && key->proven) ? Proof::refused : Proof::unproven;
}

}  // namespace leasehold::lease
