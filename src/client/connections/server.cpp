#include "client/connections/server.h"

#include <utility>

namespace leasehold::client {

Server::Server(Address address, const Options& options, const TlsContext* tls)
    : address_{std::move(address)},
      options_{options},
      tls_{tls},
      protocol_{address_.redis ? make_redis_protocol() : make_memcached_protocol()},
      connections_{options.max_connections},
      parking_{options.max_connections - std::max<std::size_t>(options.max_connections / 4, 1)},
      backlog_{options.max_undelivered} {}

std::unique_ptr<Connection> Server::log_in() const {
  auto connection = std::make_unique<Connection>(address_, options_.timeout, tls_);
  if (!options_.password.empty()) protocol_->log_in(*connection, options_);
  if (address_.database != 0) protocol_->select_database(*connection);
  return connection;
}

std::unique_ptr<Connection> Server::connect() {
  auto connection = log_in();
  std::unique_lock lock{mutex_};
  const bool watched = identity_.has_value();
  lock.unlock();
  if (watched) recognise(*connection);
  return connection;
}

void Server::recognise(Connection& connection) {
  Identity identity;
  try {
    identity = identify(connection, *protocol_);
  } catch (const Unavailable&) {
    if (!connection.is_reusable() && hangs_up_like_a_proxy(*log_in(), *protocol_)) {
      throw_proxied(address_);
    }
    throw;
  }
  const std::lock_guard lock{mutex_};
  if (identity_ && identity_->is_same_run(identity)) return;
  if (identity_) ++restarts_;
  identity_ = std::move(identity);
  idle_.clear();  // They may lead to the former one.
}

std::unique_ptr<Connection> Server::take_idle() {
  const std::lock_guard lock{mutex_};
  if (idle_.empty()) return nullptr;
  auto connection = std::move(idle_.back());
  idle_.pop_back();
  return connection;
}

void Server::use(const std::function<void(Connection&)>& exchange) {
  const Slots::Held slot = connections_.take(deadline_in(options_.timeout));
  if (!slot) throw Unavailable{address_.text + ": every pooled connection is busy"};
  auto connection = take_idle();
  while (connection &&
         (connection->age() >= options_.max_connection_age || !connection->is_reusable())) {
    connection = take_idle();
  }

  const auto give_back = [&] {
    const std::lock_guard lock{mutex_};
    failure_.clear();
    if (connection) idle_.push_back(std::move(connection));
  };
  try {
    if (!connection) connection = connect();
    exchange(*connection);
  } catch (const Declined&) {
    give_back();
    throw;
  } catch (const Unavailable& error) {
    const std::lock_guard lock{mutex_};
    idle_.clear();  // If the host went down, each of them would cost another time-out.
    failure_ = error.what();
    next_try_ = deadline_in(options_.retry_pause);
    throw;
  }
  give_back();
}

std::vector<Outcome> Server::run(std::span<const Step> steps) {
  std::vector<Outcome> outcomes;
  if (steps.empty()) return outcomes;
  use([&](Connection& connection) { outcomes = protocol_->run(connection, steps); });
  return outcomes;
}

void Server::check_worth_asking() {
  const std::lock_guard lock{mutex_};
  if (failure_.empty()) return;
  if (now() < next_try_) throw Unavailable{failure_};
  next_try_ = deadline_in(options_.timeout);  // This caller finds out for the others.
}

std::uint64_t Server::restarts() {
  std::unique_lock lock{mutex_};
  const bool watched = identity_.has_value();
  lock.unlock();
  use([&](Connection& connection) {
    if (!watched) recognise(connection);
    protocol_->ping(connection);
  });
  lock.lock();
  return restarts_;
}

}  // namespace leasehold::client
