#pragma once

#include <cstdint>
#include <string>

#include "client/connections/protocol.h"

namespace leasehold::client {

// Which run of which process answers on a connection.
struct Identity {
  std::string process;
  std::int64_t started = 0;  // In seconds by its own clock. Zero if `process` is unique.

  // A server rounds the two figures that `started` comes from separately.
  [[nodiscard]] bool is_same_run(const Identity& other) const {
    return process == other.process && started - other.started <= 1 && other.started - started <= 1;
  }
};

// Throws Proxied if the statistics are a proxy's. A server that refuses to give statistics gets a
// random identity, so each call looks like a restart.
[[nodiscard]] Identity identify(Connection& connection, const Protocol& protocol);

// Whether a new connection answers a ping and is then closed at a request for statistics, which
// is how twemproxy treats a command that it cannot route.
[[nodiscard]] bool hangs_up_like_a_proxy(Connection& connection, const Protocol& protocol);

[[noreturn]] void throw_proxied(const Address& address);

}  // namespace leasehold::client
