#include "lease/miss_tracer.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>
#include <utility>

namespace leasehold::lease {
namespace {

// A miss that has had no fill for so long will have none.
constexpr Duration kLongestTracedLoad = std::chrono::seconds{10};

std::uint32_t bit_of_caller(CallerId caller) { return 1U << caller % 32; }
std::uint16_t bit_of_peer(PeerId peer) { return static_cast<std::uint16_t>(1U << peer % 16); }

void count_up(std::uint16_t& count) {
  if (count < std::numeric_limits<std::uint16_t>::max()) ++count;
}

}  // namespace

void MissTracer::KeyTrace::forget_old_misses(Instant now) {
  if (now < last_miss + kLongestTracedLoad) return;
  owed = untraced = 0;
  round.ended = true;
}

// A busy key is never long without a miss, so those that were not filled are dropped here.
void MissTracer::KeyTrace::begin_round(Instant now) {
  if (now >= owed_since + kLongestTracedLoad) {
    owed = std::min(owed, round.misses);
    owed_since = round.began;
  }
  round = {.began = now, .ended = false};
}

// Keys that are being loaded outlast those that were, and those that are loaded again outlast both.
Instant MissTracer::KeyTrace::kept_until() const {
  if (was_reloaded) return last_miss + kLongestTracedLoad;
  return owed > 0 ? last_miss + kLongestTracedLoad / 2 : last_miss;
}

MissTracer::KeyTrace* MissTracer::find(std::uint64_t hash, Instant now) {
  const auto place = place_of(hash);
  if (!place) return nullptr;
  keys_[*place].forget_old_misses(now);
  return &keys_[*place];
}

void MissTracer::note_forgetting(const KeyTrace& key, Instant now) {
  constexpr Duration kUsualLoad{100};
  constexpr int kBatch = 256;
  if (key.owed > 0 && now < key.last_miss + kUsualLoad) ++forgotten_early_;
  if (++forgotten_ < kBatch) return;
  if (forgotten_early_ >= kBatch / 2) overrun_at_ = now;
  forgotten_ = forgotten_early_ = 0;
}

MissTracer::KeyTrace& MissTracer::obtain(std::uint64_t hash, Instant now) {
  if (KeyTrace* const known = find(hash, now)) return *known;
  const std::size_t row = row_of(hash);
  const std::span ways{&keys_[row * kWays], kWays};
  const auto oldest = std::ranges::min_element(ways, {}, &KeyTrace::kept_until);
  note_forgetting(*oldest, now);
  fingerprints_[row][oldest - ways.begin()] = fingerprint_of(hash);
  return *oldest = {};
}

void MissTracer::note_miss(std::uint64_t hash, Client client, Instant now) {
  KeyTrace& key = obtain(hash, now);
  if (key.round.ended) key.begin_round(now);
  if (key.owed == 0) {
    key.owed_since = now;
    key.untraced = key.peers = key.raced_peers = 0;
    key.callers = 0;
  }
  count_up(key.owed);
  count_up(key.round.misses);
  key.round.callers |= bit_of_caller(client.caller);
  key.callers |= bit_of_caller(client.caller);
  key.peers |= bit_of_peer(client.peer);
  key.last_miss = now;
}

bool MissTracer::note_delete(std::uint64_t hash, CallerId caller, const Policy& policy,
                             Instant now) {
  KeyTrace* const key = find(hash, now);
  if (key == nullptr) return false;
  if (key->owed > 0) {
    key->raced_peers = key->peers;
    key->last_raced_miss = key->last_miss;
  }
  if (now < key->last_miss + policy.lease_lifetime)
    key->suspect_until = now + policy.lease_lifetime;
  key->was_loaded = key->round.ended = true;
  return std::exchange(key->filler, 0) == static_cast<std::uint32_t>(caller + 1);
}

void MissTracer::KeyTrace::count_fill(const Write& write, Instant now, WriteTrace& trace) {
  --owed;
  count_up(round.fills);
  const bool first = round.fills == 1;
  const int missers = std::popcount(round.callers);
  if (first) trace.filled_misses = round.misses;

  // One connection that misses again and again may only be polling, until its fills show otherwise.
  const bool proven = (first && missers >= kHerdSize) || round.fills >= kHerdSize;
  if (proven && round.misses >= kHerdSize && !std::exchange(round.herd_counted, true)) {
    trace.herd_queries = round.misses - 1U;
  }
  // Callers that share a socket hide each other's misses from the guard.
  if (!write.own_miss || (round.misses > 1 && missers == 1)) {
    trace.load.reset();
    if (first || owed == 0) trace.load = now - (first ? round.began : last_miss);
  }
  trace.reload = was_loaded || (trace.herd_queries > 0 && !trace.untraced);
  was_reloaded |= trace.reload;
  was_loaded = true;
  if (write.is_stored) filler = static_cast<std::uint32_t>(write.client.caller + 1);
}

WriteTrace MissTracer::trace(std::uint64_t hash, const Write& write, const Policy& policy,
                             Instant now) {
  WriteTrace trace{.fill = write.own_miss.has_value()};
  if (write.own_miss) trace.load = now - *write.own_miss;
  KeyTrace* const key = find(hash, now);
  if (key == nullptr) return trace;
  trace.suspect = now < key->suspect_until;
  key->round.ended = true;
  if (key->owed == 0) {
    trace.reload = trace.fill && key->was_loaded;
    trace.follows_fill = !trace.fill && now < key->last_miss + policy.guard_hold &&
                         (key->callers & bit_of_caller(write.client.caller)) != 0;
    trace.shows_mistake = trace.fill && key->untraced > 0;
    if (trace.shows_mistake) --key->untraced;
    return trace;
  }
  const std::uint16_t peer = bit_of_peer(write.client.peer);
  trace.fill = true;
  trace.untraced = policy.guard == GuardMode::off  // Then the guard knows no miss.
                       ? (key->callers & bit_of_caller(write.client.caller)) == 0
                       : !write.own_miss;
  trace.foreign = trace.untraced && (key->peers & peer) == 0;
  trace.raced = (trace.foreign ? key->raced_peers : key->raced_peers & peer) != 0 &&
                now < key->last_raced_miss + kLongestTracedLoad;
  trace.in_hold = trace.raced && now < key->last_raced_miss + policy.guard_hold;
  if (trace.untraced) count_up(key->untraced);
  key->count_fill(write, now, trace);
  return trace;
}

}  // namespace leasehold::lease
