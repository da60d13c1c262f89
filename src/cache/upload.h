#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "cache/transfers.h"
#include "store/draft.h"

namespace leasehold::cache {

// A large value that a connection is receiving straight into the cache's memory. Cache::grow makes
// the room. Once the draft is complete, its value can be written.
class Upload {
 public:
  // Puts the next bytes that have arrived in that room, and returns how many they were.
  using Read = std::function<std::size_t(std::span<const std::span<char>> room)>;

  Upload(store::Arena& arena, std::size_t value_bytes, std::size_t trailer_bytes)
      : draft(arena, value_bytes, trailer_bytes) {}

  store::Draft draft;

 private:
  friend class Cache;

  Transfers::Loan so_far_;
  Transfers::Loan rest_;
};

}  // namespace leasehold::cache
