#include "client/connections/hash_ring.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "leasehold/error.h"

namespace leasehold::client {
namespace {

// MD5, as four little-endian words.
std::array<std::uint32_t, 4> ring_hashes(std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_md5(), nullptr) != 1) {
    throw Error{"OpenSSL offers no MD5, which ketama needs"};
  }
  std::array<std::uint32_t, 4> words{};
  for (std::size_t i = 0; i < 16; ++i) words[i / 4] |= std::uint32_t{digest[i]} << (i % 4 * 8);
  return words;
}

// Nominally 40. libmemcached works it out in single precision, which for some counts gives 39.
int digests_per_server(std::size_t servers) {
  const auto count = static_cast<float>(servers);
  return static_cast<int>(std::floor(1.0F / count * 160 / 4 * count));
}

}  // namespace

HashRing::HashRing(std::span<const Address> servers) {
  if (servers.size() < 2) return;
  for (std::size_t index = 0; index < servers.size(); ++index) {
    std::string name = servers[index].host;
    if (servers[index].port != kMemcachedPort) name += ':' + std::to_string(servers[index].port);
    if (servers[index].database != 0) name += '/' + std::to_string(servers[index].database);
    for (int digest = 0; digest < digests_per_server(servers.size()); ++digest) {
      for (const auto hash : ring_hashes(name + '-' + std::to_string(digest))) {
        points_.emplace_back(hash, index);
      }
    }
  }
  std::ranges::sort(points_);
}

std::size_t HashRing::index_of(std::string_view key) const {
  if (points_.empty()) return 0;
  const auto next =
      std::ranges::lower_bound(points_, std::pair{ring_hashes(key)[0], std::size_t{0}});
  return (next == points_.end() ? points_.front() : *next).second;
}

}  // namespace leasehold::client
