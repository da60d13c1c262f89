#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "model/key.h"

namespace leasehold {

// A hash keyed at start.
class Hasher {
 public:
  explicit Hasher(std::uint64_t seed);
  [[nodiscard]] Key operator()(std::string_view text, Database database = 0) const {
    constexpr std::uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
    return {text, hash(text) + database * kOddMultiplier, database};
  }

 private:
  [[nodiscard]] std::uint64_t hash(std::string_view key) const;

  // A whole random secret: XXH3's seeded form only offsets a public one.
  std::array<std::uint64_t, 24> secret_{};
};

}  // namespace leasehold
