#pragma once

#include <bit>
#include <cstring>

#include "model/prefetch.h"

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

// Reads memory that another thread may be writing. The result may be anything, so it must only
// choose what to fetch early, and the memory must stay mapped.
template <typename T>
[[nodiscard, gnu::no_sanitize("thread")]] T racy_load(const T* from) {
  return *static_cast<const volatile T*>(from);
}

}  // namespace leasehold::store
