#include "client/connections/address.h"

#include <strings.h>
#include <sys/un.h>

#include <algorithm>
#include <stdexcept>

#include "base/address.h"
#include "base/parse.h"

namespace leasehold::client {

Address parse_address(std::string_view text) {
  constexpr std::string_view kRedisScheme = "redis://";
  constexpr std::uint16_t kRedisPort = 6379;

  Address address{.text = std::string{text}};
  const auto refuse = [&](const char* reason) {
    return std::invalid_argument{"bad server address '" + address.text + "': " + reason};
  };
  if (text.find('@') != std::string_view::npos && !text.starts_with('/')) {
    throw std::invalid_argument{"bad server address: give the user and password as options"};
  }
  address.redis = strncasecmp(address.text.c_str(), kRedisScheme.data(), kRedisScheme.size()) == 0;
  if (address.redis) text.remove_prefix(kRedisScheme.size());

  if (text.starts_with('/')) {
    if (text.size() >= sizeof(sockaddr_un::sun_path)) throw refuse("the path is too long");
    address.host = text;
    return address;
  }
  if (text.find('?') != std::string_view::npos) {  // They may hold a password.
    throw std::invalid_argument{"bad server address: it takes no parameters after a ?"};
  }
  if (text.starts_with("rediss://")) throw refuse("write redis://, and give TLS as an option");
  if (text.find("://") != std::string_view::npos) throw refuse("the only scheme is redis://");

  if (const std::size_t slash = text.find('/'); address.redis && slash != std::string_view::npos) {
    const std::string_view number = text.substr(slash + 1);
    address.database = number.empty() ? 0 : parse_number<int>(number).value_or(-1);
    if (address.database < 0) throw refuse("expected the number of a database after the /");
    text = text.substr(0, slash);
  }
  if (!text.starts_with('[') && std::ranges::count(text, ':') > 1) {
    throw refuse("put an IPv6 address in brackets");
  }
  const auto parts = split_address(text);
  const auto is_misplaced = [](unsigned char c) { return c <= ' ' || c == ',' || c == '/'; };
  if (!parts || std::ranges::any_of(parts->host, is_misplaced)) {
    throw refuse("expected HOST, HOST:PORT or the path of a socket");
  }
  address.host = parts->host;
  address.port = address.redis ? kRedisPort : kMemcachedPort;
  if (parts->port) address.port = parse_number<std::uint16_t>(*parts->port).value_or(0);
  if (address.port == 0) throw refuse("the port must be from 1 to 65535");
  return address;
}

}  // namespace leasehold::client
