#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace leasehold::client {

// Whether the key has a byte that would be syntax in a command.
[[nodiscard]] bool needs_base64(std::string_view key);
[[nodiscard]] std::string to_base64(std::string_view bytes);

// Throws std::invalid_argument unless the key is valid, with room for a suffix of this size.
void check_key(std::string_view key, std::size_t suffix_bytes = 0);

}  // namespace leasehold::client
