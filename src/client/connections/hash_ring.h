#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "client/connections/address.h"

namespace leasehold::client {

// Places keys as libmemcached does with MEMCACHED_BEHAVIOR_KETAMA_WEIGHTED and equal weights.
// It never changes: a key moved off a dead server would miss the invalidations sent meanwhile.
class HashRing {
 public:
  explicit HashRing(std::span<const Address> servers);

  [[nodiscard]] std::size_t index_of(std::string_view key) const;

 private:
  std::vector<std::pair<std::uint32_t, std::size_t>> points_;  // Sorted. Empty for one server.
};

}  // namespace leasehold::client
