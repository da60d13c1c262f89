#pragma once

#include <cstddef>
#include <string_view>

namespace leasehold::client {

// Whose limits a key must keep.
enum class KeyRules { memcached, redis };

// Whether the key is valid, with room for a suffix of this size.
[[nodiscard]] bool fits(std::string_view key, KeyRules rules, std::size_t suffix_bytes = 0);

// Throws std::invalid_argument unless it fits.
void check_key(std::string_view key, KeyRules rules, std::size_t suffix_bytes = 0);

}  // namespace leasehold::client
