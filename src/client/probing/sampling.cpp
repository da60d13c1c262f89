#include "client/probing/sampling.h"

#include <algorithm>
#include <tuple>

namespace leasehold::client {

std::vector<std::string> favour_read_keys(std::vector<KeyInfo> pool, std::mt19937& random) {
  const std::size_t favoured = (pool.size() + 3) / 4;
  const std::size_t others = std::min((favoured + 3) / 4, pool.size() - favoured);
  std::ranges::shuffle(pool, random);
  std::stable_sort(pool.begin(), pool.end(), [](const KeyInfo& one, const KeyInfo& other) {
    return std::tie(one.fetched, one.last_access) > std::tie(other.fetched, other.last_access);
  });
  std::shuffle(pool.begin() + static_cast<std::ptrdiff_t>(favoured), pool.end(), random);

  std::vector<std::string> keys(favoured + others);
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = std::move(pool[i].key);
  return keys;
}

std::vector<std::string> outermost_prefixes(std::vector<std::string> prefixes) {
  std::ranges::sort(prefixes);
  std::vector<std::string> outermost;
  for (std::string& prefix : prefixes) {
    if (outermost.empty() || !prefix.starts_with(outermost.back())) {
      outermost.push_back(std::move(prefix));
    }
  }
  return outermost;
}

}  // namespace leasehold::client
