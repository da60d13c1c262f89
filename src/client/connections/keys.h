#pragma once

#include <cstddef>
#include <string_view>

namespace leasehold::client {

// Throws std::invalid_argument unless the key is valid, with room for a suffix of this size.
void check_key(std::string_view key, std::size_t suffix_bytes = 0);

}  // namespace leasehold::client
