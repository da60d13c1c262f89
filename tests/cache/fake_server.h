#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "cache/cache.h"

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

  Server(const cache::CacheOptions& options, Policies policies);

  [[nodiscard]] Connection connect();
  [[nodiscard]] bool is_open(Connection connection) const;
  void close(Connection connection);
  // Calls back at once, or when a parked read is answered. A request sent behind a parked read
  // answers that read first.
  void send(Connection connection, const Command& command, OnAnswer on_answer);
  void flush(std::int32_t exptime = 0);
  // Loses every connection, and all that was cached.
  void restart();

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
  struct Client {
    explicit Client(Connection id) : caller(id, "client-" + std::to_string(id)) {}
    cache::Caller caller;
    std::string key;
    Command parked;
    OnAnswer on_answer;  // Set while parked.
    Instant resume_at;
  };

  void conclude(Connection connection, const Result& result, OnAnswer on_answer);
  void resume(Connection connection, bool may_park);
  void post_wakeups();
  void maintain();

  cache::CacheOptions options_;
  cache::Context context_;
  std::unique_ptr<cache::Cache> cache_;
  std::map<Connection, Client> clients_;
  std::multimap<Instant, std::function<void()>> events_;
  Connection last_connection_ = 0;
  std::uint64_t operations_ = 0;
};

}  // namespace leasehold::fake
