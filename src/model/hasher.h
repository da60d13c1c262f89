#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "model/key.h"

namespace leasehold {

// A hash keyed at start. Its top 8 bits choose the shard; the store uses the rest.
class Hasher {
 public:
  explicit Hasher(std::uint64_t seed);
  [[nodiscard]] Key operator()(std::string_view key) const { return {key, hash(key)}; }

 private:
  [[nodiscard]] std::uint64_t hash(std::string_view key) const;

  // A whole random secret: XXH3's seeded form only offsets a public one.
  std::array<std::uint64_t, 24> secret_{};
};

}  // namespace leasehold
