#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace leasehold::net {

// One end of a socket.
struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);

  [[nodiscard]] sockaddr* raw() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] int family() const { return storage.ss_family; }
  // `127.0.0.1:11211`, `[::1]:11211` or a path.
  [[nodiscard]] std::string to_string() const;
  // Whether only this machine can reach it.
  [[nodiscard]] bool is_local() const;
};

struct Listener {
  Descriptor socket;
  Endpoint endpoint;
};

// These throw std::runtime_error with one line for the user.

// Listens on every address of `host` that this machine has, and fails if there is none.
[[nodiscard]] std::vector<Listener> listen_tcp(const std::string& host, std::uint16_t port,
                                               int backlog);
// Replaces a socket file that nobody listens on, and no other file.
[[nodiscard]] Listener listen_unix(const std::string& path, unsigned permissions, int backlog);

}  // namespace leasehold::net
