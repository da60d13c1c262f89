#include "fake_server.h"

#include "protocol/memcached/execute.h"
#include "protocol/memcached/expiry.h"

namespace leasehold::fake {

using namespace std::chrono_literals;

Server::Server(const cache::CacheOptions& options, Policies policies)
    : options_(options),
      context_{.now = {Instant{1h}, 1'800'000'000s}},
      cache_(std::make_unique<cache::Cache>(options, std::move(policies), context_.now)) {
  maintain();
}

Server::Connection Server::connect(const std::string& host) {
  ++last_connection_;
  clients_.try_emplace(last_connection_, last_connection_, host);
  return last_connection_;
}

Server::Connection Server::connect_redis(const std::string& host) {
  if (!redis_)
    redis_ = std::make_unique<redis::Host>(*cache_, redis::HostOptions{options_.memory_bytes});
  Client& client = clients_.at(connect(host));
  client.redis.emplace(*redis_, client.caller, context_);
  return client.caller.id;
}

bool Server::is_open(Connection connection) const { return clients_.contains(connection); }

void Server::close(Connection connection) {
  auto client = clients_.extract(connection);
  if (client.empty()) return;
  cache_->disconnect(client.mapped().caller, context_);
  post_wakeups();
  for (Request& request : client.mapped().requests) {
    after(0ms, [on_answer = std::move(request.on_answer)] { on_answer({.lost = true}); });
  }
  for (OnRedisReply& on_reply : client.mapped().awaited) {
    if (on_reply) after(0ms, [lost = std::move(on_reply)] { lost(std::nullopt); });
  }
}

bool Server::is_waiting(Connection connection) const {
  return !clients_.at(connection).requests.empty();
}

void Server::send(Connection connection, const Command& command, OnAnswer on_answer) {
  ++operations_;
  Request& request =
      clients_.at(connection)
          .requests.emplace_back(Request{command, std::move(on_answer), std::string{command.key},
                                         std::string{command.value}});
  request.command.key = request.key;
  request.command.value = request.value;
  request.hashed = cache_->key(request.key);
  cache_->prefetch({&request.hashed, 1});
  serve(connection);
}

void Server::send_redis(Connection connection, const RedisWords& words, OnRedisReply on_reply) {
  ++operations_;
  clients_.at(connection).awaited.push_back(std::move(on_reply));
  serve_redis(connection, encode(words));
}

void Server::serve_redis(Connection connection, std::string_view bytes) {
  Client& client = clients_.at(connection);
  client.redis->receive(bytes);
  post_wakeups();
  resume_later(connection, client.redis->progress().resume_at);
  const std::string replies = client.redis->take_replies();
  std::vector<std::pair<OnRedisReply, RedisReply>> answered;  // A callback may send, or close.
  for (std::string_view rest = replies; !rest.empty(); client.awaited.pop_front()) {
    answered.emplace_back(std::move(client.awaited.front()), RedisReply::take(rest));
  }
  for (const auto& [on_reply, reply] : answered) {
    if (on_reply) on_reply(reply);
  }
}

// As in the server, only a connection's latest timer fires.
void Server::resume_later(Connection connection, Instant resume_at) {
  if (std::exchange(clients_.at(connection).resume_at, resume_at) == resume_at ||
      resume_at == kNever)
    return;
  after(resume_at - now(), [this, connection] {
    if (is_open(connection) && clients_.at(connection).resume_at <= now()) serve(connection);
  });
}

void Server::serve(Connection connection) {
  if (is_open(connection) && clients_.at(connection).redis) return serve_redis(connection, {});
  while (is_open(connection) && is_waiting(connection)) {
    Client& client = clients_.at(connection);
    const Command& command = client.requests.front().command;
    const bool may_park = client.requests.size() == 1;
    if (!client.parked) client.resume_at = kNever;
    const Key key = client.requests.front().hashed;
    const Result result =
        memcached::execute({*cache_, client.caller, context_, command, key, may_park});
    post_wakeups();
    client.parked = result.status == Status::parked;
    if (!result.answered()) return resume_later(connection, result.resume_at);
    const OnAnswer on_answer = std::move(client.requests.front().on_answer);
    client.requests.pop_front();
    on_answer({result, result.value.to_string()});
  }
}

void Server::post_wakeups() {
  for (const Connection connection : context_.wakeups) {
    after(wakeup_delay(), [this, connection] { serve(connection); });
  }
  context_.wakeups.clear();
}

void Server::flush(std::int32_t exptime) {
  cache_->flush(memcached::flush_time_of(exptime, context_.now), context_);
  post_wakeups();
}

void Server::restart() {
  while (!clients_.empty()) close(clients_.begin()->first);
  Policies policies = *cache_->policies();
  context_.now.unix_time += 1s;  // A restart takes a while, though nobody here waits for it.
  ++options_.seed;
  maintainer_ = {};
  redis_.reset();
  cache_ = std::make_unique<cache::Cache>(options_, std::move(policies), context_.now);
}

void Server::freeze(Duration time) {
  for (auto& [due, event] : std::exchange(events_, {}))
    events_.emplace(due + time, std::move(event));
  const Instant last_awake = now();
  context_.now += time;
  cache_->flush_if_stalled(last_awake, context_);
  post_wakeups();
}

void Server::maintain() {
  const Instant next = cache_->maintain(maintainer_, context_);
  if (cache_->misses_are_crowded()) {
    for (auto& [connection, client] : clients_)
      cache_->approximate_old_misses(client.caller, context_);
  }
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
