#pragma once

#include <bit>
#include <cstring>

namespace leasehold::store {

static_assert(std::endian::native == std::endian::little, "records overlap their numbers");

// Access to unaligned numbers and pointers.
template <typename T>
[[nodiscard]] T load(const char* from) {
  T value;
  std::memcpy(static_cast<void*>(&value), from, sizeof(T));
  return value;
}

template <typename T>
void save(char* to, T value) {
  std::memcpy(to, static_cast<const void*>(&value), sizeof(T));
}

// Into the second-level cache. On an AMD EPYC guest, first-level prefetches of scattered addresses
// measured five times slower than these.
inline void prefetch(const void* address) {
  __builtin_prefetch(address, 0, 2);
  asm volatile("");  // Or GCC deletes calls to functions that only prefetch, as having no effect.
}

// Reads memory that another thread may be writing. The result may be anything, so it must only
// choose what to fetch early, and the memory must stay mapped.
template <typename T>
[[nodiscard, gnu::no_sanitize("thread")]] T glimpse(const T* from) {
  return *static_cast<const volatile T*>(from);
}

}  // namespace leasehold::store
