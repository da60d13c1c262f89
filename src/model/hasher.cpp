#include "model/hasher.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <random>

namespace leasehold {

Hasher::Hasher(std::uint64_t seed) { std::ranges::generate(secret_, std::mt19937_64{seed}); }

[[gnu::flatten]] std::uint64_t Hasher::hash(std::string_view key) const {
  return XXH3_64bits_withSecret(key.data(), key.size(), secret_.data(), sizeof secret_);
}

}  // namespace leasehold
