#include "fake_server.h"

namespace leasehold::fake {

using namespace std::chrono_literals;

Server::Server(const cache::CacheOptions& options, Policies policies)
    : options_(options),
      context_{.now = {Instant{1h}, 1'800'000'000s}},
      cache_(std::make_unique<cache::Cache>(options, std::move(policies), context_.now)) {
  maintain();
}

Server::Connection Server::connect() {
  ++last_connection_;
  clients_.try_emplace(last_connection_, last_connection_);
  return last_connection_;
}

bool Server::is_open(Connection connection) const { return clients_.contains(connection); }

void Server::close(Connection connection) {
  auto client = clients_.extract(connection);
  if (client.empty()) return;
  cache_->disconnect(client.mapped().caller, context_);
  post_wakeups();
  if (OnAnswer& waiting = client.mapped().on_answer) {
    after(0ms, [on_answer = std::move(waiting)] { on_answer({.lost = true}); });
  }
}

void Server::send(Connection connection, const Command& command, OnAnswer on_answer) {
  ++operations_;
  resume(connection, false);
  Client& client = clients_.at(connection);
  const Result result =
      cache_->execute(client.caller, command, cache_->key(command.key), true, context_);
  if (result.status == Status::parked) {
    client.key = command.key;
    client.parked = command;
    client.parked.key = client.key;
    client.resume_at = kNever;
  }
  conclude(connection, result, std::move(on_answer));
}

void Server::conclude(Connection connection, const Result& result, OnAnswer on_answer) {
  post_wakeups();
  if (result.status != Status::parked) {
    on_answer({result, result.value.to_string()});
    return;
  }
  Client& client = clients_.at(connection);
  client.on_answer = std::move(on_answer);
  if (std::exchange(client.resume_at, result.resume_at) == result.resume_at) return;
  // As in the server, only a connection's latest timer fires.
  after(result.resume_at - now(), [this, connection] {
    if (is_open(connection) && clients_.at(connection).resume_at <= now()) resume(connection, true);
  });
}

void Server::resume(Connection connection, bool may_park) {
  if (!is_open(connection)) return;
  Client& client = clients_.at(connection);
  if (!client.on_answer) return;
  const Result result = cache_->resume(client.caller, client.parked, may_park, context_);
  conclude(connection, result, std::exchange(client.on_answer, nullptr));
}

void Server::post_wakeups() {
  for (const Connection connection : context_.wakeups) {
    after(wakeup_delay(), [this, connection] { resume(connection, true); });
  }
  context_.wakeups.clear();
}

void Server::flush(std::int32_t exptime) {
  cache_->flush(exptime, context_);
  post_wakeups();
}

void Server::restart() {
  while (!clients_.empty()) close(clients_.begin()->first);
  Policies policies = *cache_->policies();
  context_.now.unix_time += 1s;  // A restart takes a while, though nobody here waits for it.
  ++options_.seed;
  cache_ = std::make_unique<cache::Cache>(options_, std::move(policies), context_.now);
}

void Server::maintain() {
  const Instant next = cache_->maintain(context_);
  post_wakeups();
  after(next - now(), [this] { maintain(); });
}

void Server::after(Duration delay, std::function<void()> event) {
  events_.emplace(now() + delay, std::move(event));
}

void Server::advance(Duration elapsed) {
  const Instant end = now() + elapsed;
  while (events_.begin()->first <= end) {  // Never empty: maintenance is always due.
    auto event = events_.extract(events_.begin());
    context_.now += event.key() - now();
    event.mapped()();
  }
  context_.now += end - now();
}

}  // namespace leasehold::fake
