#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "lease/paged_array.h"
#include "lease/share.h"
#include "model/clock.h"

namespace leasehold::lease {

// Remembers hashes for a while, in 20 bits each: a Bloom filter in two generations. It takes under
// one unknown hash in 1,000 for a known one, and forgets early rather than become less exact.
class AgingFilter {
 public:
  // Each generation takes up to one part in `divisor` of the share.
  AgingFilter(Share& share, std::size_t divisor)
      : share_(share), divisor_(divisor), generations_{Generation{share}, Generation{share}} {}

  // Remembers until that time, and up to as long again. Returns how many hashes that made it
  // forget early.
  std::size_t add(std::uint64_t hash, Instant until, Instant now);
  [[nodiscard]] bool contains(std::uint64_t hash, Instant now) const;
  // Frees what is no longer remembered.
  void expire(Instant now);

 private:
  using Block = std::array<std::uint64_t, 8>;  // A hash sets one bit in each word of one block.

  struct Generation {
    explicit Generation(Share& share) : blocks(share) {}

    PagedArray<Block> blocks;
    std::size_t block_count = 0;
    std::size_t hashes = 0;
    Instant first_until;
    Instant last_until;
  };

  [[nodiscard]] static bool holds(const Generation& generation, std::uint64_t hash);
  static void clear(Generation& generation);

  Share& share_;
  const std::size_t divisor_;
  std::array<Generation, 2> generations_;
  std::size_t current_ = 0;
};

}  // namespace leasehold::lease
