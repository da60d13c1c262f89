#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace leasehold {

inline constexpr std::size_t kMaxKeyBytes = 250;

// A key with its hash, computed once per request.
struct Key {
  std::string_view text;
  std::uint64_t hash = 0;
  // No prefix of it was awaiting the sweep when this was the newest watermark: see Cache::prefetch.
  std::uint64_t screened_tick = 0;
};

// Whether an item is within `-I`. As in memcached the limit covers the key and memcached's own
// header, so both servers accept the same items.
[[nodiscard]] constexpr bool item_fits(std::size_t key_bytes, std::size_t value_bytes,
                                       std::size_t max_item_bytes) {
  constexpr std::size_t kMemcachedOverhead = 59;
  return value_bytes <= max_item_bytes &&
         key_bytes + value_bytes + kMemcachedOverhead <= max_item_bytes;
}

}  // namespace leasehold
