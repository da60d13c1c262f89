#include "store/forecast.h"

#include <algorithm>
#include <functional>
#include <string_view>

#include "model/group.h"

namespace leasehold::store {
namespace {

// In the miniature of today's size. A small cache has fewer, or too many hits would be sampled.
constexpr std::uint64_t kMostPlaces = 1024;
constexpr std::uint64_t kLeastPlaceBytes = 4096;

// What is enough to go by.
constexpr std::uint64_t kLeastReads = 10'000;
constexpr std::uint64_t kLeastSampledReads = 1000;
constexpr double kMostUnknownShare = 0.02;
constexpr std::uint64_t kPlenty = 4;  // Times that.

constexpr std::uint64_t kAdditionsPerEpoch = 16;

// The lower half of a sampled key's hash is small. This mixes it up, and also undoes that.
std::uint64_t stir(std::uint64_t hash) { return hash ^ hash >> 32; }

}  // namespace

void Forecast::restart(std::size_t room_bytes, ReadTotals totals) {
  constexpr std::uint64_t kCertain = std::uint64_t{1} << 32;
  const std::lock_guard lock{mutex_};
  if (room_bytes == room_bytes_) return;
  room_bytes_ = room_bytes;
  chance_per_byte_ = kCertain / std::clamp(room_bytes_ / kMostPlaces, kLeastPlaceBytes, kCertain);
  place_bytes_ = kCertain / chance_per_byte_;
  const std::uint64_t places = std::max<std::uint64_t>(room_bytes_ / place_bytes_, 2);
  miniatures_.clear();
  for (const double factor : kFactors) {
    const auto scaled = static_cast<std::size_t>(factor * static_cast<double>(places));
    miniatures_.push_back(std::make_unique<Miniature>(arena_, scaled, place_bytes_));
  }
  evidence_ = {totals};
  unsettle_all();
}

// A miniature that misses is filled at once, as the application would have done.
[[gnu::noinline]] void Forecast::note_hit(const Key& key, std::size_t value_bytes,
                                          Instant expires_at, Instant now) {
  if (settled_slot(key).load(std::memory_order_relaxed) == settled_mark(key)) return;
  const std::lock_guard lock{mutex_};
  ++evidence_.sampled_reads;
  std::bitset<kFactors.size()> missed;
  bool settled = evidence_.sampled_reads > kPlenty * kLeastSampledReads;
  for (std::size_t size = 0; size < miniatures_.size(); ++size) {
    const Miniature::Read read = miniatures_[size]->read(stir(key.hash), now);
    missed[size] = read == Miniature::Read::miss;
    settled &= read == Miniature::Read::hit_without_effect;
  }
  if (settled) settled_slot(key).store(settled_mark(key), std::memory_order_relaxed);
  if (missed.none()) return;

  Miniature::Copy copy = copy_of(key, value_bytes, expires_at, now);
  if (const auto known = find(key); !known) {
    evidence_.estimated_unknown_hits += keys_like(copy);
  } else if (expires_at != kNever) {
    copy.lifetime = std::max(copy.lifetime, known->lifetime);
    copy.expires_at = now + copy.lifetime;
  }
  for (std::size_t size = 0; size < miniatures_.size(); ++size) {
    if (!missed[size]) continue;
    evidence_.estimated_misses[size] += keys_like(copy);
    miniatures_[size]->fill(copy, now);
  }
  note_addition(key);
}

// A key that none of them holds makes no difference between them.
[[gnu::noinline]] void Forecast::note_miss(const Key& key, Instant now) {
  const std::lock_guard lock{mutex_};
  const auto known = find(key);
  if (!known) return;
  if (prefixes_.covers(key, known->prefixes_before)) return erase(key);
  for (std::size_t size = 0; size < miniatures_.size(); ++size) {
    if (miniatures_[size]->read(known->id, now) != Miniature::Read::miss) continue;
    evidence_.estimated_misses[size] += keys_like(*known);
  }
}

[[gnu::noinline]] void Forecast::note_write(const Key& key, std::size_t value_bytes,
                                            const Attributes& attributes, WriteCause cause,
                                            const Policies& policies, Instant now) {
  const std::lock_guard lock{mutex_};
  const bool is_value = attributes.state == State::current;
  if (attributes.state == State::placeholder && cause == WriteCause::miss) return;
  if (!is_value || !samples(key, value_bytes)) return erase(key);
  Miniature::Copy copy = copy_of(key, value_bytes, attributes.expires_at, now);
  if (cause == WriteCause::miss) {
    ++evidence_.sampled_reads;
    for (const auto& miniature : miniatures_) miniature->fill(copy, now);
  } else {
    const GroupName group{key.text, policies.match(key.text)};
    copy.group = static_cast<std::uint8_t>(std::hash<std::string_view>{}(group.text()));
    for (const auto& miniature : miniatures_) miniature->write(copy, now);
  }
  note_addition(key);
}

[[gnu::noinline]] void Forecast::note_update(const Key& key, const Attributes& attributes) {
  const std::lock_guard lock{mutex_};
  if (attributes.state != State::current) return erase(key);
  for (const auto& miniature : miniatures_) {
    miniature->set_expiry(stir(key.hash), attributes.expires_at);
  }
}

[[gnu::noinline]] void Forecast::note_invalidation(const Key& key) {
  const std::lock_guard lock{mutex_};
  erase(key);
}

void Forecast::note_prefix_invalidation(const Key& prefix) {
  const std::lock_guard lock{mutex_};
  prefixes_.add(prefix);
}

void Forecast::note_flush(Database database) {
  const std::lock_guard lock{mutex_};
  if (!databases_[database]) return;  // Each shard tells of the same flush.
  databases_.reset(database);
  for (const auto& miniature : miniatures_) miniature->flush(database);
}

void Forecast::fade(ReadTotals totals) {
  const std::lock_guard lock{mutex_};
  const ReadTotals reads = recent(totals);
  if (!has_enough(reads, kPlenty)) return;
  evidence_.earlier.hits += reads.hits / 2;
  evidence_.earlier.misses += reads.misses / 2;
  evidence_.sampled_reads /= 2;
  for (double& misses : evidence_.estimated_misses) misses /= 2;
  evidence_.estimated_unknown_hits /= 2;
  unsettle_all();
}

void Forecast::reset(ReadTotals totals) {
  const std::lock_guard lock{mutex_};
  evidence_ = {totals};
  unsettle_all();
}

// A sample's own miss ratio depends on which hot keys it happens to have. So the real one is taken,
// and the sample tells only how many more or fewer misses there would be.
std::vector<MissPrediction> Forecast::predictions(ReadTotals totals) const {
  const std::lock_guard lock{mutex_};
  const ReadTotals reads = recent(totals);
  const auto all = static_cast<double>(reads.hits + reads.misses);
  if (!has_enough(reads, 1) || evidence_.estimated_unknown_hits > kMostUnknownShare * all)
    return {};
  const double today = static_cast<double>(reads.misses) / all;
  std::vector<MissPrediction> predictions;
  double highest = 1;
  for (std::size_t size = 0; size < kFactors.size(); ++size) {
    const double more = evidence_.estimated_misses[size] - evidence_.estimated_misses[kToday];
    highest = std::clamp(today + more / all, size < kToday ? today : 0, highest);
    predictions.push_back({kFactors[size], highest});
  }
  return predictions;
}

// The copy in the smallest that has one, which is the latest to have been filled.
std::optional<Miniature::Copy> Forecast::find(const Key& key) const {
  for (const auto& miniature : miniatures_) {
    if (const Miniature::Copy* const copy = miniature->find(stir(key.hash))) return *copy;
  }
  return std::nullopt;
}

Miniature::Copy Forecast::copy_of(const Key& key, std::size_t value_bytes, Instant expires_at,
                                  Instant now) const {
  return {.id = stir(key.hash),
          .expires_at = expires_at,
          .lifetime = expires_at == kNever ? Duration::zero() : expires_at - now,
          .bytes = static_cast<std::uint32_t>(bytes_of(key, value_bytes)),
          .prefixes_before = prefixes_.count(),
          .database = key.database};
}

// How many keys this one stands for.
double Forecast::keys_like(const Miniature::Copy& copy) const {
  return std::max(static_cast<double>(place_bytes_) / copy.bytes, 1.0);
}

void Forecast::note_addition(const Key& key) {
  databases_.set(key.database);
  if (++additions_ % kAdditionsPerEpoch == 0) unsettle_all();
  held_.add(key.hash);
  if (!held_.is_cluttered()) return;
  held_.rebuild([this](auto keep) {
    for (const auto& miniature : miniatures_) {
      miniature->for_each([&](const Miniature::Copy& copy) { keep(stir(copy.id)); });
    }
  });
}

void Forecast::erase(const Key& key) {
  for (const auto& miniature : miniatures_) miniature->erase(stir(key.hash));
}

// The totals may have been taken before another thread's reset().
ReadTotals Forecast::recent(ReadTotals totals) const {
  return {totals.hits - std::min(totals.hits, evidence_.earlier.hits),
          totals.misses - std::min(totals.misses, evidence_.earlier.misses)};
}

// A cache that is under half full needs no sample to show that no size would evict.
bool Forecast::has_enough(ReadTotals reads, std::uint64_t times) const {
  return !miniatures_.empty() && reads.hits + reads.misses >= times * kLeastReads &&
         (evidence_.sampled_reads >= times * kLeastSampledReads ||
          2 * arena_.used_bytes() <= room_bytes_);
}

}  // namespace leasehold::store
