#pragma once

#include <memory>
#include <span>

#include "cache/shard.h"

namespace leasehold::cache {

using Shards = std::span<const std::unique_ptr<Shard>>;

// Holds every shard's lock, taken in ascending order. Nothing else may hold two.
class AllShards {
 public:
  explicit AllShards(Shards shards) : shards_(shards) {
    for (const auto& shard : shards_) shard->mutex.lock();
  }
  // Also brings them all to the same time.
  AllShards(Shards shards, Context& context) : AllShards(shards) {
    Moment latest = context.now;
    for (const auto& shard : shards_) {
      if (shard->now.at > latest.at) latest = shard->now;
    }
    for (const auto& shard : shards_) shard->advance(latest, context);
  }
  ~AllShards() {
    for (const auto& shard : shards_) shard->mutex.unlock();
  }
  AllShards(const AllShards&) = delete;
  AllShards& operator=(const AllShards&) = delete;

 private:
  Shards shards_;
};

}  // namespace leasehold::cache
