#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace leasehold::client {

inline constexpr std::uint16_t kMemcachedPort = 11211;

struct Address {
  std::string text;  // As the user wrote it.
  std::string host;  // Or the path of a Unix socket.
  std::uint16_t port = 0;
  bool redis = false;

  [[nodiscard]] bool is_unix_socket() const { return port == 0; }
};

// Throws std::invalid_argument.
[[nodiscard]] Address parse_address(std::string_view text);

}  // namespace leasehold::client
