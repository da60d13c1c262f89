#pragma once

namespace leasehold {

// The processor's cache to fetch into, numbered as __builtin_prefetch does. Use the second for a
// burst: on an AMD EPYC guest, first-level prefetches of scattered addresses were five times
// slower.
enum class CacheLevel : unsigned char { first = 3, second = 2 };

template <CacheLevel level = CacheLevel::second>
void prefetch(const void* address) {
  __builtin_prefetch(address, 0, static_cast<int>(level));
  asm volatile("");  // Or GCC deletes calls to functions that only prefetch, as having no effect.
}

}  // namespace leasehold
