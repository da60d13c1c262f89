#pragma once

#include <array>
#include <cstdint>

#include "lease/aging_filter.h"
#include "lease/prefix_lengths.h"
#include "lease/share.h"
#include "lease/statistics.h"
#include "model/clock.h"
#include "model/hasher.h"
#include "model/key.h"

// What an enforcing guard still knows of keys whose records it had to give up. It goes by key, and
// errs towards "overtaken" for under one unrelated key in 1,000.
namespace leasehold::lease {

// The prefixes invalidated while some keys were known only by their hashes, and so could not be
// matched against them. The cache has one of these, for all its shards.
//
// A mistaken prefix would harm every such key under it at once. So each is kept as two hashes,
// which makes that rarer than one lookup in a million.
class RecentPrefixes {
 public:
  RecentPrefixes(const Hasher& hasher, Share& share);

  // Returns how many others that made it forget early.
  std::size_t add(Key prefix, Instant until, Instant now);
  [[nodiscard]] bool may_cover(Key key, Instant now) const;
  void expire(Instant now);

 private:
  const Hasher& hasher_;
  Instant until_;
  PrefixLengths lengths_;
  AgingFilter prefixes_;
};

// The keys of one shard that somebody may still be loading.
class ApproximateKeys {
 public:
  ApproximateKeys(const RecentPrefixes& prefixes, Statistics& statistics, Share& share);

  void add(std::uint64_t hash, Instant until, Instant now);
  [[nodiscard]] bool may_contain(std::uint64_t hash, Instant now) const {
    return now < until_ && keys_.contains(hash, now);
  }

  void overtake(std::uint64_t hash, Instant now) {
    if (may_contain(hash, now)) mark_overtaken(hash, now);
  }
  void overtake_all(Database database) { all_overtaken_until_[database] = until_; }
  [[nodiscard]] bool may_be_overtaken(Key key, Instant now) const;

  // It knows nothing from this time on.
  [[nodiscard]] Instant until() const { return until_; }
  void expire(Instant now);

 private:
  void mark_overtaken(std::uint64_t hash, Instant now);

  const RecentPrefixes& prefixes_;
  Statistics& statistics_;
  Instant until_;
  std::array<Instant, kDatabases> all_overtaken_until_{};
  AgingFilter keys_;
  AgingFilter overtaken_;
};

}  // namespace leasehold::lease
