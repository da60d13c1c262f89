#pragma once

namespace leasehold {

// Into the second-level cache. On an AMD EPYC guest, first-level prefetches of scattered addresses
// measured five times slower than these.
inline void prefetch(const void* address) {
  __builtin_prefetch(address, 0, 2);
  asm volatile("");  // Or GCC deletes calls to functions that only prefetch, as having no effect.
}

}  // namespace leasehold
