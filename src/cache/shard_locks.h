#pragma once

#include <memory>
#include <span>

#include "cache/shard.h"

namespace leasehold::cache {

// Holds the locks of several shards, which must be given in ascending order. Nothing else may hold
// two.
template <class Pointer>
class ShardLocks {
 public:
  explicit ShardLocks(std::span<const Pointer> shards) : shards_(shards) {
    for (const Pointer& shard : shards_) shard->mutex.lock();
  }
  // Also brings them all, and the context, to the same time.
  ShardLocks(std::span<const Pointer> shards, Context& context) : ShardLocks(shards) {
    for (const Pointer& shard : shards_) {
      if (shard->now.at > context.now.at) context.now = shard->now;
    }
    for (const Pointer& shard : shards_) shard->advance(context);
  }
  ~ShardLocks() {
    for (const Pointer& shard : shards_) shard->mutex.unlock();
  }
  ShardLocks(const ShardLocks&) = delete;
  ShardLocks& operator=(const ShardLocks&) = delete;

 private:
  std::span<const Pointer> shards_;
};

// Of that many shards, a power of two.
[[nodiscard]] inline std::size_t shard_number(std::uint64_t hash, std::size_t shards) {
  return (hash >> (64 - kShardBits)) & (shards - 1);
}

using Shards = std::span<const std::unique_ptr<Shard>>;
using AllShards = ShardLocks<std::unique_ptr<Shard>>;

}  // namespace leasehold::cache
