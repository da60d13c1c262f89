#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backlog.h"
#include "deadline.h"
#include "identity.h"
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
  [[nodiscard]] Backlog& backlog() { return backlog_; }

  // Lends a pooled connection for one complete exchange.
  void use(const std::function<void(Connection&)>& exchange);
  std::vector<Outcome> run(std::span<const Step> steps);

  // A connection outside the pool, logged in.
  [[nodiscard]] std::unique_ptr<Connection> connect();

  // Leave to park a read, or null. Parked reads never fill the pool, since the fill they are
  // waiting for needs a connection too.
  [[nodiscard]] Slots::Held try_parking() { return parking_.take(now()); }

  // Throws Unavailable while the server is being avoided after a failure, so that a dead one costs
  // one reader its time-out and the others nothing.
  void check_worth_asking();

  // How often another run of a server than the last has answered here. Throws if none does.
  [[nodiscard]] std::uint64_t restarts();

 private:
  [[nodiscard]] std::unique_ptr<Connection> take_idle();
  [[nodiscard]] std::unique_ptr<Connection> log_in() const;
  void recognise(Connection& connection);

  const Address address_;
  const Options& options_;
  const TlsContext* const tls_;
  const Protocol& protocol_;
  Slots connections_;
  Slots parking_;
  Backlog backlog_;

  std::mutex mutex_;  // Guards the rest.
  std::vector<std::unique_ptr<Connection>> idle_;
  std::string failure_;  // Empty if the last exchange succeeded.
  Instant next_try_;
  std::optional<Identity> identity_;  // Once restarts() has been answered.
  std::uint64_t restarts_ = 0;
};

}  // namespace leasehold::client
