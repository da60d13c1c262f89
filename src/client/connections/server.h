#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/connections/backlog.h"
#include "client/connections/deadline.h"
#include "client/connections/identity.h"
#include "client/connections/protocol.h"
#include "client/connections/slots.h"

namespace leasehold::client {

// One cache server: its pool of connections, and whether it is worth asking. Thread-safe.
class Server {
 public:
  // The options and the TLS context, which may be null, must outlive it.
  Server(Address address, const Options& options, const TlsContext* tls);

  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] const Protocol& protocol() const { return *protocol_; }
  [[nodiscard]] Backlog& backlog() { return backlog_; }

  // Lends a pooled connection for one complete exchange.
  void use(const std::function<void(Connection&)>& exchange);
  std::vector<Outcome> run(std::span<const Step> steps);

  // A connection outside the pool, logged in and in its database.
  [[nodiscard]] std::unique_ptr<Connection> connect();

  // A slot for one parked read, or null. Parked reads never fill the pool, since the fill they are
  // waiting for needs a connection too.
  [[nodiscard]] Slots::Held try_parking() { return parking_.take(now()); }

  // Throws Unavailable while the server is being avoided after a failure, so that only one
  // reader at a time waits for a dead server.
  void check_worth_asking();

  // How often the process at this address has changed. Throws if none answers.
  [[nodiscard]] std::uint64_t restarts();

 private:
  [[nodiscard]] std::unique_ptr<Connection> take_idle();
  [[nodiscard]] std::unique_ptr<Connection> log_in() const;
  void recognise(Connection& connection);

  const Address address_;
  const Options& options_;
  const TlsContext* const tls_;
  const std::unique_ptr<const Protocol> protocol_;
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
