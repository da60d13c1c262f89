#include "lease/aging_filter.h"

#include <algorithm>

namespace leasehold::lease {
namespace {

constexpr std::size_t kHashesPerBlock = 25;
constexpr std::size_t kMostFilterBytes = std::size_t{8} << 20;  // Freeing it holds a lock.

// Six bits for each word of a block. The multiplication parts them from those that chose the block.
std::uint64_t bit_numbers(std::uint64_t hash) { return hash * 0x9e3779b97f4a7c15 >> 16; }

}  // namespace

std::size_t AgingFilter::add(std::uint64_t hash, Instant until, Instant now) {
  expire(now);
  std::size_t forgotten = 0;
  if (const Generation& current = generations_[current_]; current.hashes != 0) {
    Generation& other = generations_[current_ ^ 1];
    const bool old = now >= current.first_until && other.hashes == 0;
    if (old || current.hashes >= current.block_count * kHashesPerBlock) {
      forgotten = other.hashes;
      clear(other);
      current_ ^= 1;
    }
  }
  Generation& current = generations_[current_];
  if (current.hashes == 0) {
    const std::size_t bytes = std::min(share_.limit() / divisor_, kMostFilterBytes);
    current.block_count = std::max(bytes / sizeof(Block), PagedArray<Block>::kPageElements);
    current.first_until = until;
  }
  current.last_until = std::max(current.last_until, until);
  if (!holds(current, hash)) ++current.hashes;
  std::uint64_t bits = bit_numbers(hash);
  for (std::uint64_t& word : current.blocks[hash % current.block_count]) {
    word |= std::uint64_t{1} << bits % 64;
    bits /= 64;
  }
  return forgotten;
}

bool AgingFilter::contains(std::uint64_t hash, Instant now) const {
  return std::ranges::any_of(generations_, [&](const Generation& generation) {
    return now < generation.last_until && holds(generation, hash);
  });
}

void AgingFilter::expire(Instant now) {
  for (Generation& generation : generations_) {
    if (generation.hashes != 0 && now >= generation.last_until) clear(generation);
  }
}

bool AgingFilter::holds(const Generation& generation, std::uint64_t hash) {
  const Block* block = generation.blocks.find(hash % generation.block_count);
  if (block == nullptr) return false;
  std::uint64_t bits = bit_numbers(hash);
  for (const std::uint64_t word : *block) {
    if ((word >> bits % 64 & 1) == 0) return false;
    bits /= 64;
  }
  return true;
}

void AgingFilter::clear(Generation& generation) {
  generation.blocks.truncate(0);
  generation.hashes = 0;
  generation.last_until = {};
}

}  // namespace leasehold::lease
