#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace leasehold {

// One item in a listing of the cache.
struct ListedItem {
  std::string key;
  std::int64_t expires_unix = -1;
  std::int64_t accessed_unix = 0;
  std::uint64_t cas = 0;
  std::uint32_t flags = 0;
  std::size_t value_bytes = 0;
  std::size_t total_bytes = 0;
  bool fetched = false;
};

}  // namespace leasehold
