#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "deadline.h"
#include "protocol.h"
#include "slots.h"

namespace leasehold::client {

// One cache server: its pool of connections, and whether it is worth asking. Thread-safe.
class Server {
 public:
  // The options and the TLS context, which may be null, must outlive it.
  Server(Address address, const Options& options, const TlsContext* tls);

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] const Protocol& protocol() const { return protocol_; }

  // Lends a pooled connection for one complete exchange.
  void use(const std::function<void(Connection&)>& exchange);
  std::vector<Outcome> run(std::span<const Step> steps);

  // A connection outside the pool, logged in.
  [[nodiscard]] std::unique_ptr<Connection> connect() const;

  // Leave to park a read, or null. Parked reads never fill the pool, since the fill they are
  // waiting for needs a connection too.
  [[nodiscard]] Slots::Held try_parking() { return parking_.take(now()); }

  // Throws Unavailable while the server is being avoided after a failure, so that a dead one costs
  // one reader its time-out and the others nothing.
  void check_worth_asking();

  // How often a connection kept for this purpose was found cut. Throws if the server is down.
  [[nodiscard]] std::uint64_t interruptions();

 private:
  [[nodiscard]] std::unique_ptr<Connection> take_idle();

  const Address address_;
  const Options& options_;
  const TlsContext* const tls_;
  const Protocol& protocol_;
  Slots connections_;
  Slots parking_;

  std::mutex mutex_;  // Guards the next three.
  std::vector<std::unique_ptr<Connection>> idle_;
  std::string failure_;  // Empty if the last exchange succeeded.
  Instant next_try_;

  std::mutex witness_mutex_;  // Guards the next two.
  std::unique_ptr<Connection> witness_;
  std::uint64_t interruptions_ = 0;
};

}  // namespace leasehold::client
