#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "client/connections/keys.h"

namespace leasehold::client {

inline constexpr std::uint16_t kMemcachedPort = 11211;

struct Address {
  std::string text;  // As the user wrote it.
  std::string host;  // Or the path of a Unix socket.
  std::uint16_t port = 0;
  bool redis = false;
  int database = 0;

  [[nodiscard]] bool is_unix_socket() const { return port == 0; }
  [[nodiscard]] KeyRules key_rules() const { return redis ? KeyRules::redis : KeyRules::memcached; }
};

// Throws std::invalid_argument.
[[nodiscard]] Address parse_address(std::string_view text);

}  // namespace leasehold::client
