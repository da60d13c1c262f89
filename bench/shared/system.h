#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "base/descriptor.h"
#include "base/parse.h"

namespace leasehold::bench {

// A TCP socket on 127.0.0.1 without Nagle's delay. `attach` is bind or connect.
template <typename Attach>
Descriptor loopback_socket(std::uint16_t port, Attach attach) {
  Descriptor descriptor{checked(socket(AF_INET, SOCK_STREAM, 0), "socket")};
  const int on = 1;
  checked(setsockopt(descriptor.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "TCP_NODELAY");
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  checked(attach(descriptor.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "127.0.0.1");
  return descriptor;
}

template <typename Number>
Number number_argument(std::string_view text) {
  if (const auto number = parse_number<Number>(text)) return *number;
  throw std::invalid_argument("not a suitable number: " + std::string(text));
}

}  // namespace leasehold::bench
