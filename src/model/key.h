#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace leasehold {

// A protocol may allow less.
inline constexpr std::size_t kMaxKeyBytes = 4096;

// Keys of different databases share nothing but memory and the policy that their text selects.
using Database = std::uint8_t;
inline constexpr Database kDatabases = 16;

// A key with its hash, computed once per request. The same text never has the same hash in two
// databases.
struct Key {
  std::string_view text;
  std::uint64_t hash = 0;
  Database database = 0;
  // The newest watermark when Cache::prefetch found that none covers this key.
  std::uint64_t screened_tick = 0;
};

// This many top bits of a hash choose the shard, and the store uses the rest.
inline constexpr unsigned kShardBits = 10;

}  // namespace leasehold
