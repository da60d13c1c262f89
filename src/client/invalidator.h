#pragma once

#include <span>
#include <string_view>

#include "client/connections/fleet.h"
#include "client/strategies/scheme.h"

namespace leasehold::client {

// Delivers a client's invalidations, and replays those that it could not. Thread-safe.
class Invalidator {
 public:
  // The arguments must outlive it.
  Invalidator(const Options& options, const Scheme& scheme) : options_{options}, scheme_{scheme} {}

  // Tries each server until it has acknowledged or the attempts are used up. What is undelivered
  // then goes to its server's backlog, and Unavailable or Rejected is thrown.
  void deliver(ByServer<Outdated> groups) const;

  // Returns once the server has had its backlog, or throws Unavailable or Rejected.
  void replay(Server& server) const;

  // Call before each look-up of a read-through call. Throws Unavailable unless the server is
  // worth asking and has missed no invalidation.
  void prepare_read(Server& server) const;

 private:
  [[nodiscard]] bool replay_by(Server& server, Instant deadline) const;
  void send(Server& server, std::span<const Outdated> outdated) const;
  void send_again(Server& server, std::span<const Outdated> outdated) const;
  void report(const Error& error) const;

  const Options& options_;
  const Scheme& scheme_;
};

}  // namespace leasehold::client
