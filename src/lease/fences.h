#pragma once

#include <cstddef>

#include "lease/fence.h"
#include "lease/key_table.h"
#include "lease/prefix_table.h"
#include "lease/share.h"
#include "lease/table_sweep.h"
#include "lease/widened_fences.h"
#include "model/clock.h"
#include "model/key.h"

// Floors and embargoes. None is dropped early: one that finds no room is widened.
namespace leasehold::lease {

// Those of prefixes. The cache has one of these, for all its shards.
class PrefixFences {
 public:
  PrefixFences(const Hasher& hasher, Share& share) : share_(share), exact_(hasher, share) {}

  // False if it had to be widened.
  [[nodiscard]] bool raise(Key prefix, const Fence& fence,
                           const WidenedFences::SharedPolicies& policies, Instant now);
  [[nodiscard]] Fence around(Key key, Instant now) const;

  // True when more is due.
  bool sweep(Instant now);
  [[nodiscard]] std::size_t size() const { return exact_.entries().size(); }
  [[nodiscard]] bool empty() const { return size() == 0 && widened_.empty(); }

 private:
  Instant all_end_by_;
  Share& share_;
  PrefixTable<Fence> exact_;
  TableSweep sweep_;
  WidenedFences widened_;
};

// Those of one shard's keys. They may take most of the share, and its other users must make way.
class Fences {
 public:
  Fences(const PrefixFences& prefixes, Share& share)
      : prefixes_(prefixes), share_(share), exact_(share) {}

  // False if it had to be widened.
  [[nodiscard]] bool raise(Key key, const Fence& fence,
                           const WidenedFences::SharedPolicies& policies, Instant now);
  // With those of its prefixes.
  [[nodiscard]] Fence around(Key key, Instant now) const;

  // True when more is due.
  bool sweep(Instant now);
  [[nodiscard]] std::size_t size() const { return exact_.size(); }

 private:
  [[nodiscard]] bool has_room() const;

  const PrefixFences& prefixes_;
  Instant all_end_by_;
  Share& share_;
  KeyTable<Fence> exact_;  // By the 64-bit hash alone, so that each costs the same.
  TableSweep sweep_;
  WidenedFences widened_;
};

}  // namespace leasehold::lease
