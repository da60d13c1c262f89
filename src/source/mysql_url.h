#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace leasehold::source {

// `mysql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE&...`. What is left out stays empty.
struct MysqlUrl {
  enum class Tls { disabled, preferred, required, verify_identity };

  // Throws Error, which quotes no part that could be a password.
  [[nodiscard]] static MysqlUrl parse(std::string_view url);

  std::string user;
  std::optional<std::string> password;
  std::string host;
  std::uint16_t port = 0;
  std::string database;
  std::string socket;
  Tls tls = Tls::preferred;
  std::string tls_ca;
  std::string tls_certificate;
  std::string tls_key;
};

}  // namespace leasehold::source
