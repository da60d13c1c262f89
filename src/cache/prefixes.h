#pragma once

#include "cache/memory_plan.h"
#include "cache/record_share.h"
#include "lease/approximations.h"
#include "lease/fences.h"
#include "lease/repeats.h"
#include "lease/watermarks.h"
#include "model/hasher.h"

namespace leasehold::cache {

// What is kept about prefixes, once for all shards. Any shard's lock is enough to read it, and
// changing it takes them all: so readers pay for no lock or atomic of its own.
struct Prefixes {
  // `arena` is as for RecordShare.
  Prefixes(const Hasher& hasher, store::Arena* arena, const MemoryPlan& plan)
      : watermarks(hasher, plan.watermarks),
        share(arena, plan.prefix_records()),
        fences(hasher, share),
        recent(hasher, share),
        repeats(share, 4) {}

  [[nodiscard]] bool has_no_records() const { return share.bytes() == 0 && fences.empty(); }
  // A bounded slice of background work. True when more is waiting.
  bool sweep_records(Instant now) {
    recent.expire(now);
    const bool more = fences.sweep(now);
    repeats.trim();
    share.trim();
    return more;
  }

  lease::Watermarks watermarks;
  RecordShare share;
  lease::PrefixFences fences;
  lease::RecentPrefixes recent;
  lease::Repeats repeats;
};

}  // namespace leasehold::cache
