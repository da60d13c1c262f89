#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "cache/shard_locks.h"
#include "model/key.h"

namespace leasehold::cache {

// A key that a transaction will use, and how much memory that may take. A key that is used twice is
// declared twice, in the order of the uses.
struct Declaration {
  enum class Use : std::uint8_t {
    read,    // Nothing is stored: a read that changes no expiry, or a Remove that leaves Gone.
    write,   // A value of up to `bytes` is stored.
    update,  // The value that is there grows by up to `bytes`, or changes its state.
    touch,   // The value that is there changes its expiry.
    copy,    // The value of the key declared just before it is stored.
  };

  Key key;
  Use use = Use::read;
  std::size_t bytes = 0;
  bool returns_value = false;  // The one that was there.
};

// The most that some declarations can come to.
struct Cost {
  std::size_t segments = 0;
  std::size_t returned_bytes = 0;
  std::size_t copied_bytes = 0;  // From old values to new ones.
};

// The keys' shards must be locked.
[[nodiscard]] Cost cost_of(std::span<const Declaration> declarations, Shards shards,
                           std::size_t max_value_bytes);

}  // namespace leasehold::cache
