#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "model/clock.h"

namespace leasehold::lease {

// What an invalidation demands of later fills: a floor on their version, an embargo, or both.
struct Fence {
  std::uint64_t floor = 0;
  Instant floor_until;
  Instant embargo_until;

  [[nodiscard]] Instant ends_at() const { return std::max(floor_until, embargo_until); }
  [[nodiscard]] bool stands(Instant now) const { return now < ends_at(); }
  [[nodiscard]] bool embargoes(Instant now) const { return now < embargo_until; }
  [[nodiscard]] std::optional<std::uint64_t> floor_at(Instant now) const {
    return now < floor_until ? std::optional{floor} : std::nullopt;
  }

  // Becomes at least as strict as both, for at least as long.
  void join(const Fence& other, Instant now) {
    floor = std::max(floor_at(now).value_or(0), other.floor_at(now).value_or(0));
    floor_until = std::max(floor_until, other.floor_until);
    embargo_until = std::max(embargo_until, other.embargo_until);
  }
};

}  // namespace leasehold::lease
