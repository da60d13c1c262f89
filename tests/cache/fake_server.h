#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "cache/cache.h"
#include "protocol/memcached/command.h"
#include "protocol/memcached/result.h"
#include "redis_peer.h"

// Tests send memcached's commands, which reach every request of the cache.
namespace leasehold {
using memcached::Command;
using memcached::Dialect;
using memcached::Op;
using memcached::Result;
using memcached::Status;
}  // namespace leasehold

namespace leasehold::fake {

// A Result that owns its value.
struct Answer : Result {
  std::string text;
  bool lost = false;  // The connection closed first.
};

// Serves the real cache as the server does, but in made-up time and on one thread.
class Server {
 public:
  using Connection = cache::CallerId;
  using OnAnswer = std::function<void(const Answer&)>;
  // With nothing if the connection closed first. It may be empty.
  using OnRedisReply = std::function<void(const std::optional<RedisReply>&)>;

  Server(const cache::CacheOptions& options, Policies policies);

  // With no host, the connection is a peer of its own.
  [[nodiscard]] Connection connect(const std::string& host = {});
  [[nodiscard]] Connection connect_redis(const std::string& host = {});
  [[nodiscard]] bool is_open(Connection connection) const;
  void close(Connection connection);
  // Calls back at once, or when a parked read is answered. A request sent behind a parked read
  // answers that read first, and one sent behind a deferred request waits for it.
  void send(Connection connection, const Command& command, OnAnswer on_answer);
  void send_redis(Connection connection, const RedisWords& words, OnRedisReply on_reply = {});
  // Whether a request of the connection has not been answered.
  [[nodiscard]] bool is_waiting(Connection connection) const;
  void flush(std::int32_t exptime = 0);
  // Loses every connection, and all that was cached.
  void restart();
  // Time passes while nothing runs, and what was due comes that much later.
  void freeze(Duration time);

  void after(Duration delay, std::function<void()> event);
  // Runs what falls due, in order.
  void advance(Duration elapsed);

  [[nodiscard]] Instant now() const { return context_.now.at; }
  [[nodiscard]] cache::Cache& cache() { return *cache_; }
  [[nodiscard]] cache::Context& context() { return context_; }
  [[nodiscard]] std::uint64_t operations() const { return operations_; }

  // How long a wake-up takes to reach a parked reader.
  std::function<Duration()> wakeup_delay = [] { return Duration::zero(); };

 private:
  struct Request {
    Command command;
    OnAnswer on_answer;
    std::string key;
    std::string value;
    Key hashed;
  };

  struct Client {
    Client(Connection id, const std::string& host)
        : caller(id, (host.empty() ? "client-" : host + ":") + std::to_string(id)) {}
    cache::Caller caller;
    std::list<Request> requests;  // Not yet answered.
    bool parked = false;          // The first of them.
    Instant resume_at;
    std::optional<RedisPeer> redis;
    std::list<OnRedisReply> awaited;
  };

  // Answers as many of the connection's requests as it can.
  void serve(Connection connection);
  void serve_redis(Connection connection, std::string_view bytes);
  void resume_later(Connection connection, Instant resume_at);
  void post_wakeups();
  void maintain();

  cache::CacheOptions options_;
  cache::Context context_;
  cache::Maintainer maintainer_;
  std::unique_ptr<cache::Cache> cache_;
  std::unique_ptr<redis::Host> redis_;  // Made when it is first needed.
  std::map<Connection, Client> clients_;
  std::multimap<Instant, std::function<void()>> events_;
  Connection last_connection_ = 0;
  std::uint64_t operations_ = 0;
};

}  // namespace leasehold::fake
