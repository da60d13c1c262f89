#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lease/key_table.h"
#include "lease/ledger.h"
#include "model/clock.h"
#include "model/key.h"

namespace leasehold::lease {

// What an invalidation demands of later fills: a floor on their version, an embargo, or both.
struct Fence {
  std::uint64_t floor = 0;
  Instant floor_until;
  Instant embargo_until;

  [[nodiscard]] bool stands(Instant now) const { return now < floor_until || now < embargo_until; }
  [[nodiscard]] bool embargoes(Instant now) const { return now < embargo_until; }
  [[nodiscard]] std::optional<std::uint64_t> floor_at(Instant now) const {
    return now < floor_until ? std::optional{floor} : std::nullopt;
  }

  // Becomes at least as strict as both, for at least as long.
  void join(const Fence& other, Instant now);
};

// A shard's floors and embargoes. None is dropped early: short of memory, it covers more keys.
class Fences {
 public:
  Fences(Ledger& ledger, std::size_t budget_bytes) : ledger_(ledger), keys_(budget_bytes) {}

  void raise(Key key, const Fence& fence, Instant now);
  void raise_prefix(std::string_view prefix, const Fence& fence, Instant now);
  [[nodiscard]] Fence around(Key key, Instant now) const;

  void sweep(Instant now);
  [[nodiscard]] std::size_t size() const { return keys_.size(); }
  [[nodiscard]] std::size_t bytes() const { return keys_.bytes(); }

 private:
  struct PrefixFence {
    std::string prefix;
    Fence fence;
    Instant raised_at;

    void absorb(const PrefixFence& later) { fence.join(later.fence, later.raised_at); }
  };

  Ledger& ledger_;
  Instant all_end_by_;
  KeyTable<Fence> keys_;
  std::vector<PrefixFence> prefixes_;
  std::array<Fence, 256> hash_slots_{};  // Take over from keys that had to be forgotten.
};

}  // namespace leasehold::lease
